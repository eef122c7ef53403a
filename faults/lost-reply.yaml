description: The first write of each kind that the workload causes is stored, and its reply is lost.
faults:
  - inject: lost-reply
    match: {for_workload: true}
    end: {count: 1, per: kind}
