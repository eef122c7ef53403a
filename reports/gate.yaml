# The policy of `make gate`. Its keys are in docs/gate.md.
format: 1
margins: {recovery: 25%, recovery_floor: 2s, requests: 25%, requests_floor: 10}
waivers: []
