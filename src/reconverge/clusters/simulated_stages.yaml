# What kwok does on the simulated node: https://kwok.sigs.k8s.io/docs/user/stages-configuration/
# simulated_pods.py does the rest, which is all that a fault may have to hold back.
# A pod's patch names its resourceVersion, so that it cannot overwrite what a fault has reported.
# simulated.py fills in the minor release of Kubernetes.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: node-reports}
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
      # Only a new node. One that a fault has made unready stays so.
      - key: '.status.conditions[]? | select(.type == "Ready") | .type'
        operator: DoesNotExist
  steps:
    - patch:
        subresource: status
        root: status
        type: strategic
        template: |
          {{ $at := printf "lastHeartbeatTime: %q, lastTransitionTime: %q" Now Now }}
          conditions:
            - {type: MemoryPressure, status: "False", reason: KubeletHasSufficientMemory,
               message: kubelet has sufficient memory available, {{ $at }}}
            - {type: DiskPressure, status: "False", reason: KubeletHasNoDiskPressure,
               message: kubelet has no disk pressure, {{ $at }}}
            - {type: PIDPressure, status: "False", reason: KubeletHasSufficientPID,
               message: kubelet has sufficient PID available, {{ $at }}}
            - {type: Ready, status: "True", reason: KubeletReady,
               message: kubelet is posting ready status, {{ $at }}}
          {{ if not .status.capacity }}
          capacity: {cpu: 1k, memory: 1Ti, pods: 1M}
          {{ end }}
          {{ if not .status.allocatable }}
          allocatable: {cpu: 1k, memory: 1Ti, pods: 1M}
          {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-starts}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .status.phase, operator: In, values: [Pending]}
      # The node has accepted it.
      - {key: .status.startTime, operator: Exists}
  steps:
    - patch:
        subresource: status
        type: strategic
        template: |
          {{ $now := Now | Quote }}
          {{ $holds := printf `status: "True", reason: null, message: null, lastTransitionTime: %s` $now }}
          metadata: {resourceVersion: {{ .metadata.resourceVersion | Quote }}}
          status:
            phase: Running
            conditions:
              - {type: Initialized, {{ $holds }}}
              - {type: ContainersReady, {{ $holds }}}
              {{ if not .spec.readinessGates }}
              - {type: Ready, {{ $holds }}}
              {{ end }}
            initContainerStatuses:
              {{ range .spec.initContainers }}
              - name: {{ .name | Quote }}
                image: {{ .image | Quote }}
                restartCount: 0
                ready: true
                {{ if .restartPolicy | print | eq "Always" }}
                started: true
                state: {running: {startedAt: {{ $now }}}}
                {{ else }}
                started: false
                state:
                  terminated: {exitCode: 0, reason: Completed, startedAt: {{ $now }}, finishedAt: {{ $now }}}
                {{ end }}
              {{ end }}
            containerStatuses:
              {{ range .spec.containers }}
              - name: {{ .name | Quote }}
                image: {{ .image | Quote }}
                restartCount: 0
                ready: true
                started: true
                state: {running: {startedAt: {{ $now }}}}
              {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-finishes}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .status.phase, operator: In, values: [Running]}
      - {key: .spec.restartPolicy, operator: In, values: [Never, OnFailure]}
      # While a fault keeps it unready, it does not finish.
      - key: '.status.conditions[]? | select(.type == "ContainersReady") | .status'
        operator: In
        values: ["True"]
      # A port or a probe shows a server, which does not end by itself.
      - key: >-
          if .metadata.annotations["reconverge/keep-running"] == "true" then "server"
          elif any(.metadata.ownerReferences[]?; .kind == "Job") then "task"
          elif any(.spec.containers[]; .ports or .readinessProbe or .livenessProbe or .startupProbe)
          then "server" else "task" end
        operator: In
        values: [task]
  steps:
    - patch:
        subresource: status
        type: strategic
        template: |
          {{ $now := Now | Quote }}
          {{ $over := printf `status: "False", message: null, lastTransitionTime: %s` $now }}
          {{ $exit := printf "exitCode: 0, reason: Completed, startedAt: %q, finishedAt: %s" .status.startTime $now }}
          metadata: {resourceVersion: {{ .metadata.resourceVersion | Quote }}}
          status:
            phase: Succeeded
            conditions:
              - {type: Initialized, reason: PodCompleted}
              - {type: ContainersReady, reason: PodCompleted, {{ $over }}}
              - {type: Ready, reason: PodCompleted, {{ $over }}}
              {{ range .status.conditions }}
              {{ if eq .type "PodReadyToStartContainers" }}
              - type: PodReadyToStartContainers
                status: "False"
                lastTransitionTime: {{ $now }}
                {{ if ge MINOR_RELEASE 37 }}
                reason: PodSandboxNotReady
                message: pod sandbox is not ready
                {{ end }}
              {{ end }}
              {{ end }}
            initContainerStatuses:
              {{ range .status.initContainerStatuses }}
              - name: {{ .name | Quote }}
                image: {{ .image | Quote }}
                restartCount: {{ .restartCount }}
                ready: {{ not .started }}
                started: false
                state: {terminated: { {{ $exit }} }}
              {{ end }}
            containerStatuses:
              {{ range .status.containerStatuses }}
              - name: {{ .name | Quote }}
                image: {{ .image | Quote }}
                restartCount: {{ .restartCount }}
                ready: false
                started: false
                state: {terminated: { {{ $exit }} }}
              {{ end }}
