<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="reconverge" tests="1" failures="0" errors="0" skipped="1" time="3.68">
    <testcase classname="suites.test_conformance" name="test_recovers[widgets-recorded-create-one-error]" time="3.68">
      <skipped type="known-bug" message="converges: widgets/one was not Ready 3 s after the last fault healed.">converges: widgets/one was not Ready 3 s after the last fault healed.
  last status  no Ready condition, unchanged since 0.0 s
  first shown  0.0 s, widgets/one ADDED at resourceVersion 269
  afterwards   the target made no write to it
  last write   create configmaps/one got 500, and was not tried again
  they part    at 0.0 s: create configmaps/one got 500, and it did not try again
  it never did create configmaps/one; update widgets/one/status Ready=True
  faults       500 on create (1 hit, 0.0 s)
  known bug    It gives up after one error (https://example.test/issues/1)
  timeline     runs/known-bug/trials/widgets-recorded-create-one-error/timeline.html
  run again    reconverge check widgets --version recorded --fault one-error</skipped>
    </testcase>
  </testsuite>
</testsuites>
