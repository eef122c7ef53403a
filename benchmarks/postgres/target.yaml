# CloudNativePG with real PostgreSQL. It looks for a copy of itself where its image has one.
name: cloudnative-pg
literal: true
build: [sh, -c, 'CGO_ENABLED=0 go build -o {build}/manager ./cmd/manager && mkdir -p operator && cp {build}/manager operator/manager_$(go env GOARCH)']
versions: {default: {conda: postgresql ==18.6}}
images:
  ghcr.io/cloudnative-pg/postgresql: {conda: postgresql ==18.6, user: 26}
  ghcr.io/cloudnative-pg/cloudnative-pg: {files: {/manager: "{build}/manager"}}
run:
  command: [manager]
  manifests: config/default
  certificate: cnpg-webhook-cert
  env: {OPERATOR_IMAGE_NAME: "ghcr.io/cloudnative-pg/cloudnative-pg:1.30.2"}
data:
  write: [psql, -h, db-rw, -U, app, -c, "insert into written values ({value})"]
  read: [psql, -h, db-rw, -U, app, -c, "select * from written"]
  primary: [psql, -h, "{member}", -U, app, -c, "insert into written values (0)"]
  members: cnpg.io/podRole=instance
workloads:
  three:
    - apply: db.yaml
    - &ready {wait: clusters/db, for: "jsonpath={.status.readyInstances}=3", timeout: 3m}
    - &healthy {wait: clusters/db, for: condition=Ready, timeout: 2m}
  shrink:
    - apply: db.yaml
    - *ready
    - {patch: clusters/db, with: {spec: {instances: 2}}}
    - {wait: clusters/db, for: "jsonpath={.status.instances}=2", timeout: 2m}
    - *healthy
