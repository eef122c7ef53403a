description: The first three lists and watches of a starting target get 503.
faults:
  - inject: error
    status: 503
    match: {verb: [list, watch]}
    start: startup
    end: {count: 3}
