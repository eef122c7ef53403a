description: The earlier version is upgraded as the second write that the workload causes is on its way.
faults:
  - inject: upgrade
    start: {request: {verb: write, for_workload: true, nth: 2}}
