name: widgets
versions:
  sound: {go: [./controller]}
setup:
  - apply: crd.yaml
run:
  command: [widgets]
workloads:
  create:
    - apply: widget.yaml
    - wait: widgets/one
      for: condition=Ready
recreates: [configmaps]
contracts:
  - {name: converges, stays: 300ms, reason: "It reacts within milliseconds."}
  - {name: quiesces, window: 300ms, within: 2s, reason: "It reacts within milliseconds."}
  - {name: same-end-state, within: 2s, reason: "It reacts within milliseconds."}
  - {name: no-duplicates, watch_for: 300ms, reason: "It reacts within milliseconds."}
  - {name: no-orphans, within: 5s, reason: "It reacts within milliseconds."}
