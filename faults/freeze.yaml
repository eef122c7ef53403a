description: The target is frozen for 3 s as the first write that the workload causes is on its way.
faults:
  - inject: freeze
    start: {request: {verb: write, for_workload: true}}
    end: {duration: 3s}
