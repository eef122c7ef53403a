description: The target is killed right after the first write that the workload causes.
faults:
  - inject: crash
    match: {for_workload: true}
    end: {count: 1}
