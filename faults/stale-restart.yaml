description: When the steps are done, the target restarts, and for 5 s sees an object as it was before its last deletion or edit.
faults:
  - inject: stale-restart
    end: {duration: 5s}
