description: The first create gets 500, and then a status write does.
faults:
  - {inject: error, name: first, status: 500, match: {verb: create}, end: {count: 1}}
  - {inject: error, status: 500, match: {subresource: status}, start: {after: first}, end: {count: 1}}
