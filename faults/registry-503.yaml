description: The registry answers 503 to requests for a manifest, for 3 s.
faults:
  - inject: registry-error
    status: 503
    match: {endpoint: manifest}
    end: {duration: 3s}
