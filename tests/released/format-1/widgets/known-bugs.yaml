bugs:
  - title: It gives up after one error
    link: https://example.test/issues/1
    versions: [recorded]
    contracts: [converges]
    symptom: got 500, and was not tried again
    workload: create
    plan: one-error
