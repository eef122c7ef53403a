# A store that needs no service, a Secret that changes its name, and one for a whole namespace.
renamed-secret:
  - apply:
      apiVersion: &api external-secrets.io/v1
      kind: ClusterSecretStore
      metadata: {name: fixed}
      spec: {provider: {fake: {data: [{key: colour, value: turquoise}]}}}
  - {wait: clustersecretstores/fixed, for: condition=Ready}
  - apply:
      apiVersion: *api
      kind: ExternalSecret
      metadata: {name: paint}
      spec: &spec
        secretStoreRef: {name: fixed, kind: ClusterSecretStore}
        data: [{secretKey: colour, remoteRef: {key: colour}}]
  - {wait: externalsecrets/paint, for: condition=Ready}
  - {patch: externalsecrets/paint, with: {spec: {target: {name: renamed}}}}
  - {wait: secrets/paint, for: delete}
  - settle: 1s
  - apply:
      apiVersion: *api
      kind: ClusterExternalSecret
      metadata: {name: everywhere}
      spec:
        externalSecretSpec: *spec
        namespaceSelectors: [{matchLabels: {kubernetes.io/metadata.name: default}}]
  - {wait: secrets/everywhere, namespace: default, for: create}
  - {patch: clusterexternalsecrets/everywhere, with: {spec: {externalSecretName: all-over}}}
  - {wait: secrets/all-over, namespace: default, for: create}
  - settle: 1s
