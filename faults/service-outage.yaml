description: From the first call to them, the outside services cannot be reached for 3 s.
faults:
  - inject: outage
    service: "*"
    end: {duration: 3s}
