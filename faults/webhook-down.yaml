description: From the first write that the workload causes, the API server cannot reach the target's webhooks for 3 s.
faults:
  - inject: webhook-down
    start: {request: {verb: write, for_workload: true}}
    end: {duration: 3s}
