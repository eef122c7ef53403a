<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="reconverge" tests="1" failures="0" errors="1" skipped="0" time="3.61">
    <testcase classname="suites.test_conformance" name="test_recovers[widgets-gives-up-create-two-errors]" time="3.61">
      <error type="inconclusive" message="inconclusive: the fault &quot;500 on status&quot; never fired: no request matched it while it was on.">inconclusive: the fault "500 on status" never fired: no request matched it while it was on.
  faults       500 on create (1 hit, 0.0 s); 500 on status (never fired)
  timeline     runs/stuck-on-the-first-fault/trials/widgets-gives-up-create-two-errors/timeline.html
  run again    reconverge check widgets --version gives-up --fault two-errors</error>
    </testcase>
  </testsuite>
</testsuites>
