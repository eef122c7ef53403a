description: The target gets SIGTERM as the first write that the workload causes is on its way.
faults:
  - inject: terminate
    start: {request: {verb: write, for_workload: true}}
