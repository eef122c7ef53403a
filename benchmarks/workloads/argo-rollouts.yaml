adopt-deployment:
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: shop}
      spec:
        replicas: 2
        selector: {matchLabels: {app: shop}}
        template:
          metadata: {labels: {app: shop}}
          spec: {containers: [{name: shop, image: example.invalid/shop:1}]}
  - {wait: deployments/shop, for: condition=Available}
  - apply:
      apiVersion: argoproj.io/v1alpha1
      kind: Rollout
      metadata: {name: shop}
      spec:
        replicas: 2
        workloadRef: {apiVersion: apps/v1, kind: Deployment, name: shop, scaleDown: onsuccess}
        strategy: {canary: {steps: [{setWeight: 50}, {pause: {duration: 1s}}]}}
  - {wait: rollouts/shop, for: "jsonpath={.status.phase}=Healthy"}
  - settle: 2s
  - {patch: deployments/shop, with: {spec: {template: {spec: {containers: [{name: shop, image: example.invalid/shop:2}]}}}}}
  - settle: 3s
  - {wait: rollouts/shop, for: "jsonpath={.status.phase}=Healthy"}
