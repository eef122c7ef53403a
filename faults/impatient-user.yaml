description: While the first write that the workload causes is on its way, the user goes on, and waits no more.
faults:
  - inject: hurry
    if_created_again: true
    start: {request: {verb: write, for_workload: true}}
