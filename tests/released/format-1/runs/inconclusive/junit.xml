<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="reconverge" tests="1" failures="0" errors="1" skipped="0" time="0.91">
    <testcase classname="suites.test_conformance" name="test_recovers[widgets-sound-create-nobody]" time="0.91">
      <error type="inconclusive" message="inconclusive: the fault &quot;stall on nobody&quot; never fired: no request matched it while it was on.">inconclusive: the fault "stall on nobody" never fired: no request matched it while it was on.
  faults       500 on create (1 hit, 0.0 s); stall on nobody (never fired)
  timeline     runs/inconclusive/trials/widgets-sound-create-nobody/timeline.html
  run again    reconverge check widgets --version sound --fault nobody</error>
    </testcase>
  </testsuite>
</testsuites>
