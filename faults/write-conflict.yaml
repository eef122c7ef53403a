description: The first three writes that carry a resourceVersion meet a real conflict.
faults:
  - inject: conflict
    end: {count: 3}
