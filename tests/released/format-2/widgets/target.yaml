name: widgets
versions:
  sound: {go: &controller [../../../widgets/controller]}
  recorded: {go: *controller, args: {widgets: [-defect=gives-up]}}
  remembers: {go: *controller, args: {widgets: [-defect=remembers]}}
setup:
  - apply: ../../../widgets/crd.yaml
run:
  command: [widgets]
workloads:
  create:
    - apply: ../../../widgets/widget.yaml
    - {wait: widgets/one, for: condition=Ready, timeout: 3s}
contracts:
  - {name: converges, stays: 300ms, reason: It reacts within milliseconds.}
  - {name: quiesces, window: 300ms, within: 2s, reason: It reacts within milliseconds.}
  - {name: same-end-state, within: 2s, reason: It reacts within milliseconds.}
  - {name: no-duplicates, watch_for: 300ms, reason: It reacts within milliseconds.}
