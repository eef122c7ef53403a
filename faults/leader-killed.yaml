description: The leader is killed as the first write that the workload causes is on its way.
faults:
  - inject: kill
    match: {leader: true}
    start: {request: {verb: write, for_workload: true}}
