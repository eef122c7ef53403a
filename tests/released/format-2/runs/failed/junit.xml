<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="reconverge" tests="1" failures="1" errors="0" skipped="0" time="2.88">
    <testcase classname="suites.test_conformance" name="test_recovers[widgets-remembers-create-one-error]" time="2.88">
      <failure type="failed" message="same-end-state: 2 s after healing, the objects were not as the baseline left them.">same-end-state: 2 s after healing, the objects were not as the baseline left them.
  differs      widgets/one .status.lastError is something failed, not absent
  first shown  0.1 s, widgets/one MODIFIED at resourceVersion 272
  to ignore it add under `contracts`: - {name: same-end-state, ignore: [widgets.status.lastError], reason: Say why.}
  they part    at 0.0 s: it sent update widgets/one/status Ready=False, which no baseline does, after create configmaps/one got 500
  faults       500 on create (1 hit, 0.0 s)
  timeline     runs/failed/trials/widgets-remembers-create-one-error/timeline.html
  run again    reconverge check widgets --version remembers --fault one-error</failure>
    </testcase>
  </testsuite>
</testsuites>
