description: The target is killed right after its first write.
faults:
  - inject: crash
    end: {count: 1}
