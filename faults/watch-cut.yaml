description: Each watch is closed at its first event, so the target has to resume it.
faults:
  - inject: watch-cut
    end: {count: 1, per: resource}
