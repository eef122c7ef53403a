description: Nothing goes wrong.
faults: []
