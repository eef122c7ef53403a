<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="reconverge" tests="10" failures="0" errors="0" skipped="0" time="33.23">
    <testcase classname="explore" name="1[create-hold-two-1cc1cc47]" time="5.91" />
    <testcase classname="explore" name="2[create-conflict-0af1d3eb]" time="0.94" />
    <testcase classname="explore" name="3[create-hold-da009131]" time="3.88" />
    <testcase classname="explore" name="4[create-throttle-restart-5125f042]" time="1.15" />
    <testcase classname="explore" name="5[create-refuse-for-a-while-ad3c55dd]" time="4.09" />
    <testcase classname="explore" name="6[create-pair-8ac49024]" time="4.05" />
    <testcase classname="explore" name="7[create-pair-9dc65edb]" time="4.12" />
    <testcase classname="explore" name="8[create-refuse-bc5c369e]" time="1.15" />
    <testcase classname="explore" name="9[create-lose-reply-43f9086e]" time="1.01" />
    <testcase classname="explore" name="10[create-lag-ab4ef7e1]" time="6.93" />
  </testsuite>
</testsuites>
