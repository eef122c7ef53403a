description: The watches on what the target writes are held for 3 s.
faults:
  - inject: watch-hold
    only_written: true
    end: {duration: 3s}
