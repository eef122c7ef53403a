description: Its second fault is about a request that is never made.
faults:
  - {inject: error, name: first, status: 500, match: {verb: create}, end: {count: 1}}
  - {inject: stall, match: {name: nobody}, start: {after: first}, end: {duration: 1s}}
