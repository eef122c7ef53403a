# Its schedule is every minute, so it sleeps at once, and an edit of the SleepInfo wakes it.
night:
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: shop}
      spec:
        replicas: 2
        selector: {matchLabels: {app: shop}}
        template:
          metadata: {labels: {app: shop}}
          spec: {containers: [{name: shop, image: example.invalid/shop}]}
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: till}
      spec:
        replicas: 1
        selector: {matchLabels: {app: till}}
        template:
          metadata: {labels: {app: till}}
          spec: {containers: [{name: till, image: example.invalid/till}]}
  - {wait: deployments/till, for: condition=Available}
  - apply: {apiVersion: kube-green.com/v1alpha1, kind: SleepInfo, metadata: {name: nights}, spec: {weekdays: "*", sleepAt: "*:*", wakeUpAt: "*:*"}}
  - {wait: deployments/till, for: "jsonpath={.spec.replicas}=0"}
  - {wait: secrets/sleepinfo-nights, for: create}
  - settle: 1s
  - {patch: sleepinfos/nights, with: {spec: {timeZone: UTC}}}
  - {wait: deployments/shop, for: "jsonpath={.spec.replicas}=2"}
  - settle: 1s
  - delete: sleepinfos/nights
  - settle: 1s
