<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="reconverge" tests="1" failures="0" errors="0" skipped="0" time="1.20">
    <testcase classname="suites.test_conformance" name="test_recovers[widgets-sound-create-one-error]" time="1.2" />
  </testsuite>
</testsuites>
