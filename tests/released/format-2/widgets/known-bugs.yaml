bugs:
  - title: It gives up after one error
    link: https://example.test/issues/1
    versions: [recorded]
    contracts: [converges]
    match: {resource: widgets, last_reply: "create * 500"}
    workload: create
    plan: one-error
