rotate:
  - &secret {apply: {apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: first-made-up-password}}}
  - apply: &deployment
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: shop, annotations: {reloader.stakater.com/auto: "true"}}
      spec:
        selector: {matchLabels: {app: shop}}
        template:
          metadata: {labels: {app: shop}}
          spec:
            containers: [{name: shop, image: example.invalid/shop:1, envFrom: [{secretRef: {name: login}}]}]
  - &available {wait: deployments/shop, for: condition=Available}
  - &rotation {patch: secrets/login, with: {stringData: {password: second-made-up-password}}}
  - settle: 2s
rotate-with-a-pause:
  - *secret
  - apply:
      <<: *deployment
      metadata:
        name: shop
        annotations: {reloader.stakater.com/auto: "true", deployment.reloader.stakater.com/pause-period: 2s}
  - *available
  - *rotation
  - settle: 4s
