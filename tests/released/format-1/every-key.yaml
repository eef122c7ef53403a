# It is read and never run.
name: every-key
versions:
  1.30: {go: [example.test/app@v1.0.0], go_tags: [a], conda: [jq], pypi: [kopf], kubernetes: 1.33.4}
  v2: {build: [make], args: {app: [--fast]}, setup: [{run: ["true"], timeout: 5s}]}
build: [make, "OUT={build}"]
cluster: {node: true, without: [job]}
images:
  app:1: {from: app.invalid/app:1}
  hello:1: {programs: [hello], files: {/etc/motd: gate.yaml}, command: [hello]}
setup:
  - {apply: ../../widgets/crd.yaml, only: [CustomResourceDefinition]}
run:
  components:
    app:
      command: [app, "--port={port}", "--kubeconfig={kubeconfig}"]
      manifests: ../../widgets/deployment.yaml
      skip: [ServiceMonitor]
      certificate: app-tls
      network: host
      env: {NAMESPACE: "{namespace}"}
      ready: [{wait: configmaps/ready, for: create}]
    charted:
      image: "{registry}/app:1"
      helm: {chart: "{build}/chart", namespace: app, templates: ["*.yaml"], values: {a: 1}}
workloads:
  life:
    - apply: {apiVersion: example.test/v1, kind: Widget, metadata: {name: one}}
    - {patch: widgets/one, subresource: status, namespace: other, with: {status: {size: 1}}}
    - {wait: widgets, for: condition=Ready=False, selector: a=b, fields: spec.size=1, timeout: 1m, during_fault: true}
    - {delete: widgets/one, namespace: other}
recreates: [configmaps]
contracts:
  - {name: converges, stays: 1s, reason: a, plans: [a], workloads: [life], versions: [v2]}
  - {name: same-end-state, within: 5s, ignore: ["widgets.status.items[0]"], reason: a}
  - {name: no-duplicates, ignore: [pods], reason: a}
  - {name: no-orphans, within: 5s, during_fault: true, reason: a}
  - {name: quiesces, window: 1s, within: 5s, reason: a}
  - {name: quiesces, drop: true, plans: b, reason: a}
  - {name: monotonic, of: widgets, field: .status.size, namespace: other, selector: a=b}
  - {name: fails-by, while_failing: app, of: widgets/one, for: condition=Failed, deadline: 5s, grace: 1s, since: {wait: jobs, for: create}, saying: [Late], meanwhile: Wait.*}
  - {name: recreates, of: secrets, within: 5s}
  - {name: leaves-alone, of: widgets, field: .spec.size, watch_for: 1s}
  - {name: never, of: widgets, for: condition=Lost, watch_for: 1s}
  - {name: reports-trouble, of: widgets/one, for: condition=Degraded, after: 1s, clears_within: 5s}
