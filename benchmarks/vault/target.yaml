# external-secrets pushes a Secret to a real Vault, changes it there, and deletes it there.
name: external-secrets-vault
literal: true
build: [go, build, -o, '{build}/manager', .]
services:
  vault:
    command: [vault, server, -dev, -dev-no-store-token, -dev-root-token-id=trial-root-token,
              '-dev-listen-address=127.0.0.1:{port}']
    protocol: http
    state: [python3, vault_state.py, '{service:vault}', trial-root-token]
run:
  command: [manager]
  manifests: deploy/crds/bundle.yaml
  helm:
    chart: deploy/charts/external-secrets
    release: operator
    values: {webhook: {create: false}, certController: {create: false}}
workloads:
  pushsecret:
    - apply: {apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {token: trial-root-token}}
    - apply: {apiVersion: v1, kind: Secret, metadata: {name: source}, stringData: {colour: red, size: large}}
    - apply:
        apiVersion: external-secrets.io/v1
        kind: SecretStore
        metadata: {name: vault}
        spec:
          provider:
            vault:
              server: 'http://{service:vault}'
              path: secret
              auth: {tokenSecretRef: {name: token, key: token}}
    - wait: secretstores/vault
      for: condition=Ready
    - apply:
        apiVersion: external-secrets.io/v1alpha1
        kind: PushSecret
        metadata: {name: push}
        spec:
          deletionPolicy: Delete
          secretStoreRefs: [{name: vault, kind: SecretStore}]
          selector: {secret: {name: source}}
          data: [{match: {secretKey: colour, remoteRef: {remoteKey: first, property: value}}}]
    - wait: pushsecrets/push
      for: condition=Ready
    - settle: 3s
    - patch: pushsecrets/push
      with: {spec: {data: [{match: {secretKey: size, remoteRef: {remoteKey: second, property: value}}}]}}
    - settle: 3s
    - delete: pushsecrets/push
    - wait: pushsecrets/push
      for: delete
    - settle: 3s
