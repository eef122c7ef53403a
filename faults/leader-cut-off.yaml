description: The leader is cut off from the API server for 20 s, from the first write that the workload causes.
faults:
  - inject: isolate
    match: {leader: true}
    start: {request: {verb: write, for_workload: true}}
    end: {duration: 20s}
