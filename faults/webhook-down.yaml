description: From the target's first write, the API server cannot reach its webhooks for 3 s.
faults:
  - inject: webhook-down
    start: {request: {verb: write}}
    end: {duration: 3s}
