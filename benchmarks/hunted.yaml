# Operators in which bugs were found, with the keys of adoption.yaml. Each has the workloads of
# workloads/NAME.yaml in place of the draft's. `package` is from PyPI, and needs `files` with a target
# file. `go` names the toolchain that a module needs.
appwrapper:
  module: github.com/project-codeflare/appwrapper@v1.2.3
  plans:
    stale-jobs:
      description: As the AppWrapper is resumed, the operator hears of Jobs one second late.
      faults: [{inject: watch-hold, match: {resource: jobs}, start: {step: 6}, end: {duration: 1s}}]
    job-reply-lost:
      description: The reply to the creation of the Job is lost.
      faults: [{inject: lost-reply, match: {verb: create, resource: jobs}, end: {count: 1}}]
  bugs:
    - title: If it hears of its new Job a moment late, it fails the AppWrapper and deletes the Job
      link: https://github.com/project-codeflare/appwrapper/issues/416
      evidence: >
        In the phase Running, getComponentStatus reads the Job from the cache. Reconcile takes a Job
        that is not there for a MissingComponent, and goes to Failed with no grace period or retry.
      versions: [default]
      contracts: [converges]
      match: {resource: appwrappers, reason: Resuming}
      faulted: watch jobs
      workload: wrapped-job
      plan: stale-jobs
    - title: If the reply to the creation of a Job with generateName is lost, the work runs twice
      evidence: >
        createComponent in internal/controller/appwrapper/resource_management.go takes any error for
        a Job that was not made, makes another, and records only that one's name. So it never deletes
        the first, and a suspension goes on waiting for that one's pods.
      versions: [default]
      contracts: [converges, no-duplicates]
      match: [{resource: appwrappers, actual: "*Suspending"}, {resource: jobs}]
      faulted: create jobs
      workload: generated-name
      plan: job-reply-lost
argo-rollouts:
  module: github.com/argoproj/argo-rollouts@v1.11.0
  go: go1.27.3
  plans:
    notice-refused:
      description: After the referenced Deployment is edited, one patch of the Rollout gets 500.
      faults:
        - {inject: error, status: 500, match: {verb: patch, resource: rollouts}, start: {step: 6}, end: {count: 1}}
  bugs:
    - title: If one patch fails, an edit of the Deployment under workloadRef waits for the next resync
      link: https://github.com/argoproj/argo-rollouts/issues/1385
      evidence: >
        updateRolloutsReferenceAnnotation in rollout/templateref.go wakes the Rollout by patching an
        annotation, and only logs an error.
      versions: [default]
      contracts: [same-end-state]
      match: [{resource: rollouts}, {resource: replicasets}, {resource: pods}]
      faulted: patch rollouts
      workload: adopt-deployment
      plan: notice-refused
dask-kubernetes:
  package: dask-kubernetes==2026.3.0
  files: dask
  plans:
    last-status-refused:
      description: Once the job's runner has ended, one write of the DaskJob's status gets 500.
      faults:
        - {inject: error, status: 500, match: {verb: patch, resource: daskjobs}, start: {step: 4}, end: {count: 1}}
  bugs:
    - title: If one write of its status fails, a DaskJob that has ended says Running for ever
      link: https://github.com/dask/dask-kubernetes/issues/975
      evidence: >
        handle_runner_status_change_succeeded gets and deletes the DaskCluster, and then writes the
        status. Each retry of the handler fails at its first step, since the DaskCluster is gone.
      versions: [2026.3.0]
      contracts: [converges]
      match: {resource: daskjobs, actual: "*Running"}
      faulted: [patch daskjobs, delete daskclusters]
      workload: job
      plan: last-status-refused
k8up:
  module: github.com/k8up-io/k8up/v2@v2.15.0
  files: k8up
  plans:
    second-job-refused:
      description: The create of a Backup's second Job gets 500, once.
      faults: [{inject: error, status: 500, match: {verb: create, resource: jobs, nth: 2}, end: {count: 1}}]
  bugs:
    - title: If the create of one of its Jobs fails, a Backup leaves those volumes out and says Succeeded
      evidence: >
        startBackup in operator/backupcontroller/executor.go makes a Job for each node and each set of
        restic arguments, and returns at the first error. On the retry, ReconcileJobStatus finds a Job
        and marks the Backup as started, so startBackup never runs again. It reports success once the
        Jobs that exist have succeeded.
      versions: [default]
      contracts: [same-end-state]
      match:
        - {resource: jobs, actual: none}
        - {resource: backups, field: ".status.conditions[Completed].message"}
      faulted: create jobs
      workload: backup
      plan: second-job-refused
kube-green:
  module: github.com/kube-green/kube-green@v0.7.1
  plans:
    second-patch-refused:
      description: As it puts two Deployments to sleep, the patch of the second gets 500, once.
      faults:
        - {inject: error, status: 500, match: {verb: patch, resource: deployments, name: till}, end: {count: 1}}
  bugs:
    - title: If one write fails as a namespace goes to sleep, the workloads that slept first never wake
      evidence: >
        Reconcile scales the workloads to zero, and only then saves their sizes in its Secret. On the
        retry, Sleep in internal/controller/sleepinfo/jsonpatch skips those that are at zero already.
      versions: [default]
      contracts: [converges]
      match: {resource: deployments, name: shop}
      faulted: patch deployments
      workload: night
      plan: second-patch-refused
reloader:
  module: github.com/stakater/Reloader@v1.4.25
  go: go1.27.3
  plans:
    crash-in-the-pause:
      description: It is killed once it has paused the Deployment and changed its template.
      faults: [{inject: crash, match: {verb: patch, resource: deployments, nth: 2}, end: {count: 1}}]
    list-refused:
      description: After the Secret has changed, one list of Deployments gets 500.
      faults:
        - {inject: error, status: 500, match: {verb: list, resource: deployments}, start: {step: 4}, end: {count: 1}}
  bugs:
    - title: If it restarts during a pause-period, the Deployment stays paused
      link: https://github.com/stakater/Reloader/issues/1016
      evidence: >
        The timer that resumes the Deployment is only in memory. HandleMissingTimer would make it
        again, but is called only when a ConfigMap or a Secret of that Deployment changes.
      versions: [default]
      contracts: [same-end-state]
      match: {resource: deployments}
      faulted: crash
      workload: rotate-with-a-pause
      plan: crash-in-the-pause
    - title: If one list of Deployments fails, a changed Secret is never rolled out
      evidence: >
        GetDeploymentItems in internal/pkg/callbacks/rolling_upgrade.go logs the error and returns
        an empty list, so the change counts as handled.
      versions: [default]
      contracts: [same-end-state]
      match: {resource: deployments}
      faulted: list deployments
      workload: rotate
      plan: list-refused
    - title: If its writes fail for a second, a changed Secret is never rolled out
      evidence: >
        handleErr in internal/pkg/controller drops a change after five retries, which are over in
        a second or less. Nothing compares a workload with its Secrets later.
      versions: [default]
      contracts: [same-end-state]
      match: {resource: deployments}
      faulted: patch deployments
      workload: rotate
      plan: write-error
