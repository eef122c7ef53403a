# The queue has room for one Job. An urgent one takes the place of the first, which then returns.
preemption:
  - apply: {apiVersion: &api kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: plain}}
  - apply: {apiVersion: *api, kind: WorkloadPriorityClass, metadata: {name: urgent}, value: 100}
  - apply:
      apiVersion: *api
      kind: ClusterQueue
      metadata: {name: small}
      spec:
        namespaceSelector: {}
        preemption: {withinClusterQueue: LowerPriority}
        resourceGroups:
          - coveredResources: [cpu]
            flavors: [{name: plain, resources: [{name: cpu, nominalQuota: 100m}]}]
  - apply: {apiVersion: *api, kind: LocalQueue, metadata: {name: team}, spec: {clusterQueue: small}}
  - {wait: localqueues/team, for: condition=Active}
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: first, labels: {kueue.x-k8s.io/queue-name: team}}
      spec: &job
        template:
          spec:
            restartPolicy: Never
            nodeSelector: {example.com/absent: "true"}  # On the simulated node it would end at once.
            containers: [{name: work, image: example.invalid/work, resources: {requests: {cpu: 100m}}}]
  - {wait: jobs/first, for: "jsonpath={.status.active}=1"}
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata:
        name: second
        labels: {kueue.x-k8s.io/queue-name: team, kueue.x-k8s.io/priority-class: urgent}
      spec: *job
  - {wait: jobs/second, for: "jsonpath={.status.active}=1"}
  - settle: 2s
  - delete: jobs/second
  - {wait: jobs/first, for: "jsonpath={.status.active}=1"}
  - settle: 2s
