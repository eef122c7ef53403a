connect-server:
  - apply:
      apiVersion: sparkoperator.k8s.io/v1alpha1
      kind: SparkConnect
      metadata: {name: shared}
      spec: {sparkVersion: 4.0.0, image: example.invalid/spark, server: {cores: 1}, executor: {instances: 1}}
  - {wait: sparkconnects/shared, for: "jsonpath={.status.state}=Ready"}
  - settle: 1s
