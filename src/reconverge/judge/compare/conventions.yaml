# What any operator may do. docs/conventions.md is made from this file.
# A rule for one operator belongs in that operator's target file.
- name: a count of attempts
  places: ["*.status*.retries", "*.status*.retryCount", "*.status*.attempts", "*.status*.attemptCount",
           "*.status*.failedAttempts", "*.status*.reconcileCount"]
  allows: a higher number
  source: Kueue's `status.admissionChecks[].retryCount`, and kopf's `retries` of a handler.
- name: the order of conditions
  places: "*.status*.conditions"
  allows: another order
  source: "`metav1.Condition` is meant for a list that is a map by `type`, though not every CRD says so."
- name: a leader election record
  places: [leases.spec.holderIdentity, "*.control-plane.alpha.kubernetes.io/leader", configmaps.data.holderIdentity]
  allows: another value, where the baseline has one
  source: client-go's `LeaderElectionRecord`. Any replica may lead, or none for a moment.
- name: a count of changes of leader
  places: [leases.spec.leaseTransitions, configmaps.data.leaderTransitions]
  allows: a higher number
  source: client-go's `LeaderElectionRecord`.
- name: a count of roll-outs
  places: ["deployments.metadata.annotations.deployment.kubernetes.io/revision", controllerrevisions.revision,
           daemonsets.metadata.annotations.deprecated.daemonset.template.generation]
  allows: a higher number
  after: [undoes, hurries, replaces]
  source: The Deployment, StatefulSet and DaemonSet controllers count each new template, even an undone one.
- name: the history of roll-outs
  places: controllerrevisions
  allows: more objects
  after: [undoes, replaces]
  source: Older ControllerRevisions are kept, up to `revisionHistoryLimit`.
- name: the hash of a pod template that a webhook has changed
  places: ["statefulsets.status.*Revision", "pods.metadata.labels.controller-revision-hash",
           "deployments.status.conditions[Progressing].message"]
  allows: another value, where the baseline has one
  after: [alters]
  source: The StatefulSet and Deployment controllers hash the template as it is stored. The template itself is compared too.
- name: the digest of an object that a webhook has changed
  places: ["*.status.*", "*.annotations.*"]
  allows: another digest
  after: [alters]
  source: External Secrets' `status.syncedResourceVersion`, and prometheus-operator's `prometheus-operator-input-hash`. What was hashed is compared too.
- name: the class of a pod that has been given a sidecar
  places: pods.status.qosClass
  allows: another value, where the baseline has one
  after: [alters]
  source: The API server derives it from all containers. The pod's own resources are compared too.
- name: the time of the last change
  places: ["*.status*.last*Time", "*.annotations.kubectl.kubernetes.io/restartedAt"]
  allows: a moment of the trial
  after: [undoes, replaces, disrupts]
  source: A HorizontalPodAutoscaler's `status.lastScaleTime`, and `kubectl rollout restart`.
- name: a count of restarts or of failed pods
  places: ["*.status*.restartCount", "*.status*.restarts", jobs.status.failed]
  allows: a higher number
  after: [disrupts]
  source: A kubelet's `restartCount`, which some operators copy, and the Job controller's count.
- name: the trace of a restart
  places: ["pods.status.*ontainerStatuses[*].lastState.terminated.*", nodes.status.nodeInfo.bootID]
  allows: anything
  after: [disrupts]
  source: A kubelet reports how each container last ended, and which boot it is running in.
- name: the time of the change that set off a sync
  places: "endpoint*.metadata.annotations.endpoints.kubernetes.io/last-change-trigger-time"
  allows: anything
  source: Kubernetes measures latency by it, and drops it in a sync that no new change set off.
- name: the checksum of a state on the way
  contract: no-harmful-states
  places: ["*.template.metadata.annotations.*checksum*", "*.template.metadata.annotations.*hash"]
  allows: another value, where the baseline has one
  source: Helm's advice for rolling pods when their configuration changes. The configuration is checked too.
- name: what a Secret holds to say where to connect, and as whom
  contract: hides-secrets
  places: ["*crt", "*.pub", "*user", "*name", "*namespace", "*host", "*port", "*type", "*provider", "*database"]
  allows: anything
  source: The well-known entries of a servicebinding.io Secret, and the Secret types of Kubernetes.
