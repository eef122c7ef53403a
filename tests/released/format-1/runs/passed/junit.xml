<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="reconverge" tests="1" failures="0" errors="0" skipped="0" time="0.85">
    <testcase classname="suites.test_conformance" name="test_recovers[widgets-sound-create-one-error]" time="0.85" />
  </testsuite>
</testsuites>
