<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="reconverge" tests="1" failures="1" errors="0" skipped="0" time="6.42">
    <testcase classname="suites.test_conformance" name="test_recovers[stores-new-password-main-in-the-resize]" time="6.42">
      <failure type="failed" message="keeps-data: the target overwrote .data.password of secrets/shop-login, which was in use. It does not in the baseline.">keeps-data: the target overwrote .data.password of secrets/shop-login, which was in use. It does not in the baseline.
  how          redacted:67fae1f9a6d3 became redacted:fc2f38d1cdf3
  first shown  1.1 s, secrets/shop-login MODIFIED at resourceVersion 397
  to ignore it add under `contracts`: - {name: keeps-data, ignore: [secrets.data.password], reason: Say why.}
  they part    at 1.1 s: it sent patch secrets/shop-login .data, which no baseline does, after patch stores/shop/status got 500
  faults       500 on write stores (1 hit, 0.8 s)
  timeline     runs/changed-secret/trials/stores-new-password-main-in-the-resize/timeline.html
  run again    reconverge check stores --version new-password --fault in-the-resize</failure>
    </testcase>
  </testsuite>
</testsuites>
