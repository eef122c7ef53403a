description: The registry's token endpoint answers 401 for 3 s.
faults:
  - inject: registry-error
    status: 401
    match: {endpoint: token}
    end: {duration: 3s}
