description: The leader is frozen from the first write that the workload causes, for 20 s, which outlasts the usual lease.
faults:
  - inject: freeze
    match: {leader: true}
    start: {request: {verb: write, for_workload: true}}
    end: {duration: 20s}
