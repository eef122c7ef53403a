<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="reconverge" tests="6" failures="0" errors="0" skipped="0" time="19.68">
    <testcase classname="explore" name="1[create-edit-e439916b]" time="3.51" />
    <testcase classname="explore" name="2[create-shared-6a752e21]" time="4.34" />
    <testcase classname="explore" name="3[create-shared-df0dfec2]" time="1.34" />
    <testcase classname="explore" name="4[create-shared-82bb4bfb]" time="1.52" />
    <testcase classname="explore" name="5[create-refuse-for-a-while-ad3c55dd]" time="4.31" />
    <testcase classname="explore" name="6[create-refuse-for-a-while-cf975e7d]" time="4.66" />
  </testsuite>
</testsuites>
