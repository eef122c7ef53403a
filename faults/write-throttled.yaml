description: The first three writes get 429, with Retry-After.
faults:
  - inject: error
    status: 429
    match: {verb: write}
    end: {count: 3}
