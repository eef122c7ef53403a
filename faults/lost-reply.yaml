description: The first write to each resource is stored, and its reply is lost.
faults:
  - inject: lost-reply
    end: {count: 1, per: resource}
