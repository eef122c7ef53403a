apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata:
  name: db
spec:
  instances: 3
  storage:
    size: 1Gi
  bootstrap:
    initdb:
      postInitApplicationSQL:
        - create table written (value int)
        - grant all on written to app
  postgresql:
    # A write is acknowledged once a replica has it, so no failover may lose one.
    synchronous:
      method: any
      number: 1
    pg_hba:
      - host app app all trust
  # By default, a kubelet would notice each change only after up to 10 s.
  probes:
    startup: {periodSeconds: 1}
    readiness: {periodSeconds: 1}
