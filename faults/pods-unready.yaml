description: On the simulated node, pods fail their readiness probes for 3 s.
faults:
  - inject: pod-unready
    end: {duration: 3s}
