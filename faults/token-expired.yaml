description: From the first write that the workload causes, every request gets 401 for 3 s.
faults:
  - inject: error
    status: 401
    start: {request: {verb: write, for_workload: true}}
    end: {duration: 3s}
