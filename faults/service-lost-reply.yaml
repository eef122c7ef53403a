description: The first write of each kind to an outside service is carried out, and its reply is lost.
faults:
  - inject: service-lost-reply
    match: {method: write}
    end: {count: 1, per: kind}
