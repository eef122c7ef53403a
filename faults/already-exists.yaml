description: The first object that the target creates of each resource is there already.
faults:
  - inject: already-exists
    end: {count: 1, per: resource}
