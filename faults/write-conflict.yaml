description: Of the writes that the workload causes, the first three that can conflict meet a real conflict.
faults:
  - inject: conflict
    match: {for_workload: true}
    end: {count: 3}
