description: The first object of each resource that the target creates for the workload is there already.
faults:
  - inject: already-exists
    match: {for_workload: true}
    end: {count: 1, per: resource}
