description: Replies and watch events arrive 300 ms late, with jitter, for 5 s.
faults:
  - inject: latency
    delay: 300ms
    jitter: 100ms
    end: {duration: 5s}
