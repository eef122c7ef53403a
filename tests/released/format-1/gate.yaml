format: 1
margins: {recovery: 50%, recovery_floor: 3s, requests: 10%, requests_floor: 5}
waivers:
  - target: widgets
    version: remembers
    workload: create
    plan: one-*
    only: [failed]
    reason: The stale error text does no harm.
    link: https://example.test/issues/2
    expires: 2999-01-31
