description: The first call of each kind to an outside service gets 503.
faults:
  - inject: service-error
    status: 503
    end: {count: 1, per: kind}
