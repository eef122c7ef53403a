# The module lacks K8up's chart, so it runs as cluster-admin.
name: k8up
build: [go, build, -o, "{build}/k8up", ./cmd/k8up]
cluster: {node: simulated}
setup:
  - apply: config/crd/apiextensions.k8s.io/v1
run:
  command: [k8up, operator]
  env: {BACKUP_OPERATOR_NAMESPACE: "{namespace}", BACKUP_ENABLE_LEADER_ELECTION: "false"}
workloads:
