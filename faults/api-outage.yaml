description: From the first write that the workload causes, the API server cannot be reached for 3 s.
faults:
  - inject: outage
    start: {request: {verb: write, for_workload: true}}
    end: {duration: 3s}
