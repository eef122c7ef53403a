description: From its second write on, the workload does not wait, and for 3 s the target sees nothing of it.
faults:
  - inject: hurry
    if_created_again: true
    start: {change: 2}
  - inject: watch-gap
    start: {change: 2}
    end: {duration: 3s}
