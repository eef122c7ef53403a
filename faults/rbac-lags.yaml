description: From the first write that the workload causes, every write gets 403 for 3 s.
faults:
  - inject: error
    status: 403
    match: {verb: write}
    start: {request: {verb: write, for_workload: true}}
    end: {duration: 3s}
