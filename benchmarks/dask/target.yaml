name: dask-kubernetes
literal: true
versions: {2026.3.0: {pypi: [dask-kubernetes==2026.3.0, kopf==1.45.2]}}
cluster: {node: simulated}
run:
  command: [kopf, run, --standalone, --all-namespaces, "--liveness=http://0.0.0.0:8080/healthz",
            --module=dask_kubernetes.operator.controller]
  helm: {chart: dask_kubernetes/operator/deployment/helm/dask-kubernetes-operator, release: operator}
workloads:
