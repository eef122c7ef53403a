description: The first create gets 500.
faults:
  - {inject: error, status: 500, match: {verb: create}, end: {count: 1}}
