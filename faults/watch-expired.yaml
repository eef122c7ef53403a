description: Each watch expires at its first event, so the target has to list again.
faults:
  - inject: watch-expire
    end: {count: 1, per: resource}
