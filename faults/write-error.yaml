description: Every write gets 500 for 3 s.
faults:
  - inject: error
    status: 500
    match: {verb: write}
    end: {duration: 3s}
