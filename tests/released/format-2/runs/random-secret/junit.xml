<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="reconverge" tests="2" failures="0" errors="0" skipped="0" time="11.30">
    <testcase classname="suites.test_conformance" name="test_recovers[stores-sound-main-in-the-resize]" time="5.4" />
    <testcase classname="suites.test_conformance" name="test_recovers[stores-sound-main-first-write]" time="5.9" />
  </testsuite>
</testsuites>
