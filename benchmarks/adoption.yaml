# `edits` replaces text in the draft. `bugs` becomes known-bugs.yaml.
lws:
  module: sigs.k8s.io/lws@v0.10.0
  bugs:
    - title: If it does not hear that its ControllerRevision was stored, it makes a second one
      evidence: >
        getOrCreateRevisionIfNonExist finds the revision by a label on the leader StatefulSet. Until
        that exists, each attempt creates a revision with the next number.
      versions: [default]
      contracts: [no-duplicates, same-end-state]
      match: {resource: controllerrevisions}
      workload: leaderworkerset
      plan: lost-reply
kro:
  module: github.com/kubernetes-sigs/kro@v0.9.4
sealed-secrets:
  module: github.com/bitnami-labs/sealed-secrets@v0.40.0
  # Its sample's ciphertext is a stub. A real one must be sealed for the running controller's key.
  edits:
    "'{build}/manager', ./cmd/controller]": "'{build}/', ./cmd/controller, ./cmd/kubeseal]"
    "command: [manager]": "command: [controller]\n  ready: [{wait: secrets, selector: sealedsecrets.bitnami.com/sealed-secrets-key, for: create}]"
    "apply: docs/examples/config-template/sealedsecret.yaml": >-
      run: [sh, -c, "kubectl create secret generic example --from-literal=password=swordfish1 --dry-run=client -o json | kubeseal --controller-namespace {namespace} --controller-name operator-sealed-secrets | kubectl apply -f -"]
kuberay:
  module: github.com/ray-project/kuberay/ray-operator@v1.5.0
spark-operator:
  module: github.com/kubeflow/spark-operator/v2@v2.6.1
kueue:
  module: sigs.k8s.io/kueue@v0.17.0
cloudnative-pg:
  module: github.com/cloudnative-pg/cloudnative-pg@v1.30.2
katib:
  module: github.com/kubeflow/katib@v0.19.0
prometheus-operator:
  module: github.com/prometheus-operator/prometheus-operator@v0.92.1
argo-events:
  module: github.com/argoproj/argo-events@v1.9.12
external-secrets:
  module: github.com/external-secrets/external-secrets@v0.16.2
