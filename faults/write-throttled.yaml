description: The first three writes that the workload causes get 429, with Retry-After.
faults:
  - inject: error
    status: 429
    plain: true
    match: {verb: write, for_workload: true}
    end: {count: 3}
