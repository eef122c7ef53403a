<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="reconverge" tests="2" failures="0" errors="0" skipped="0" time="7.40">
    <testcase classname="suites.test_conformance" name="test_recovers[widgets-sound-create-made-again]" time="3.44" />
    <testcase classname="suites.test_conformance" name="test_recovers[widgets-sound-create-taken-back]" time="3.96" />
  </testsuite>
</testsuites>
