description: From the target's first write, the API server cannot be reached for 3 s.
faults:
  - inject: outage
    start: {request: {verb: write}}
    end: {duration: 3s}
