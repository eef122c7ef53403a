# The grades of reconverge's own finds, by target, for track-record.md.
# They are model-labelled: read against stored copies of upstream source and trackers, and not run.
#
# title     the bug's title in the target's known-bugs.yaml, or in benchmarks/adoption.yaml or hunted.yaml
# grade     serious or minor, if it was not found upstream; reported, if it is reported or fixed
#           there, for which the bug needs a `link`; by-design; or same-cause, if it is counted as another
# lasts     for a serious bug, how long the harm lasts
# aimed     true if its plan was written after reading the source, and no search had found it
# report    for a bug with no command: its version, fault, cause, and any link or page
# note      how far the harm goes, and what upstream has
# also      what the plan injects that its description leaves out
# affected  the versions as upstream would name them, if the target's names differ
appwrapper:
  - title: If the reply to the creation of a Job with generateName is lost, the work runs twice
    grade: serious
    aimed: true
    lasts: Until the first Job ends, or somebody deletes it or the AppWrapper.
    note: >
      The second Job is beyond the quota that was reserved, and nothing in the status shows it. It
      needs `generateName`, which the project [supports](https://github.com/project-codeflare/appwrapper/pull/194).
  - title: If it hears of its new Job a moment late, it fails the AppWrapper and deletes the Job
    grade: reported
    aimed: true
    note: Failed is final. A grace period for this was added once, and taken out again.
argo-events:
  - title: Behind stale Deployments, it makes two Deployments for a Sensor or an EventSource
    grade: serious
    lasts: Until somebody deletes the second Deployment or its owner.
    note: >
      Only one of the two gets later edits. Most Sensors elect a leader, so triggers need not fire
      twice. A [closed report](https://github.com/argoproj/argo-events/issues/1541) of a leftover pod
      with an old spec may be this bug. The source suggests that a lag of milliseconds is enough,
      since the first reconcile conflicts with itself and is retried at once.
argo-rollouts:
  - title: If one patch fails, an edit of the Deployment under workloadRef waits for the next resync
    grade: reported
    note: >
      It heals within 15 minutes. The report is closed. A [change](https://github.com/argoproj/argo-rollouts/pull/1678)
      of 2021 made the write fail less often, but an error is still only logged.
cert-manager:
  - title: Behind stale Secrets, it issues a certificate a second time
    grade: minor
    affected: v1.11.5 with the feature gate StableCertificateRequestName
    note: >
      It costs one spare issuance, or leaves the Certificate Issuing. This release is out of support.
      In v1.21.4 the feature gate is on by default, and the trigger controller still trusts its cache.
      The key manager has had a [fix](https://github.com/cert-manager/cert-manager/pull/8577) since.
  - title: As it starts, it can crash on a map that two goroutines use
    grade: reported
    affected: v1.11.5
    note: A restart heals it. This release is out of support.
cloudnative-pg:
  - title: If the reply to the creation of its first volume claim is lost, it waits for ever
    grade: reported
    note: >
      The [first fix](https://github.com/cloudnative-pg/cloudnative-pg/pull/11039), in v1.30.0,
      misses this case. A [second](https://github.com/cloudnative-pg/cloudnative-pg/pull/11142)
      covers it in v1.31.0, and is not in v1.30.2.
  - title: Restarted on an older state after a refused stream, it deletes a Cluster's monitoring ConfigMap for a while
    grade: minor
    also: >
      It also takes a second fault: this client asks for its first state as a stream, which gets 500,
      so that it falls back to a list.
    note: >
      It heals by itself. It needs a reconcile between two events that are a moment apart, and
      showed in three trials of five. The cause is still in v1.31.0.
cloudnative-pg-data:
  - title: If the reply to the creation of its first volume claim is lost, it waits for ever
    grade: same-cause
    note: It is counted under cloudnative-pg.
clustersecret:
  - title: If one delete fails, a Secret stays in a namespace that was excluded
    grade: serious
    lasts: Until somebody deletes the copy. The status no longer lists it.
    note: The default branch was at this commit, of October 2025.
    report:
      version: &clustersecret chart 0.7.0
      fault: One delete of a Secret gets 500.
      cause: delete_secret in src/kubernetes_utils.py swallows the error.
      page: finds/clustersecret.md
  - title: If one create fails, a namespace lacks its Secret and is listed as synced
    grade: serious
    lasts: Until a restart, or a change of the data.
    note: It does log an error.
    report:
      version: *clustersecret
      fault: One create of a Secret gets 500.
      cause: sync_secret in src/kubernetes_utils.py swallows the error.
      page: finds/clustersecret.md
dask-kubernetes:
  - title: If one write of its status fails, a DaskJob that has ended says Running for ever
    grade: reported
    aimed: true
    note: A lost reply to the deletion of its DaskCluster does the same.
endpointslices:
  - title: Once somebody takes a slice over by its label, the Service gets no slice until a restart
    grade: minor
    note: >
      It takes an edit of `managed-by` or of the Service's name on a slice, which few make. The
      controller has code for both edits, and logs that its cache is out of date.
external-secrets:
  - title: If one write of a store's status fails, the store is not Ready for five minutes
    grade: minor
    note: >
      It heals by itself, but until then no ExternalSecret of that store is synced. v0.16 is out of
      support, but the cause is still in v2.9.
  - title: If its creates fail for a moment, a ClusterExternalSecret leaves a namespace out until its next refresh
    grade: minor
    note: >
      It heals, and meanwhile the object says Ready=False and names the namespace.
      v0.16 is out of support. v2.9 retries a conflict at once, but no other error.
  - title: If every write of its status fails until it is renamed, a ClusterExternalSecret keeps its old Secrets
    grade: minor
    note: >
      The fault is contrived: other writes must work all the while, and one good reconcile before the
      rename removes the risk. The leftovers have an owner, and go with it. v0.16 is out of support,
      but the cause is still in v2.9.
  - title: Restarted on an older state, it deletes a Secret that is in use, until its cache catches up
    grade: minor
    note: >
      The Secret comes back, though the source suggests that a generated value would be a new one.
      v0.16 is out of support. v2.9 has the same code, but asks for a current state as a stream, so on
      a server that streams, this fault alone should not reach it.
  - title: It syncs again from a stale cache, so a generated value changes just after Ready
    grade: reported
    note: The open report has it in v2.9.0.
external-secrets-vault:
  - title: If one write of a PushSecret's status fails, a deletion within the hour leaves its secret in Vault
    grade: minor
    note: >
      That secret stays for good, and nothing in the cluster tells of it. It needs `deletionPolicy: Delete`,
      and the write that records a new key. The next refresh heals it, which is by default after an
      hour. v0.16 is out of support, but the cause is still in v2.9.
  - title: If one write of a store's status fails, the store is not Ready for five minutes
    grade: same-cause
    note: It is counted under external-secrets.
flagger:
  - title: With skipAnalysis, one failed status write scales the primary to zero, and the Canary says Succeeded
    grade: serious
    lasts: Until the next release, or until somebody scales the primary.
    note: >
      If the write was a rollback's, the template that failed is promoted as well. With an
      `autoscalerRef`, the replicas are not copied. The default branch was at this release.
    report:
      version: v1.44.0
      fault: The write of the phase Succeeded or Failed gets 500, once.
      cause: >
        The canary is scaled to zero before the phase is stored. At the next tick, a canary with no
        replicas counts as ready, and Promote copies its replicas to the primary.
      page: finds/flagger.md
  - title: After a failed release, one failed write makes it skip the next one
    grade: minor
    note: >
      The primary goes on serving, and the Canary says Failed until the Deployment changes again. The
      source suggests that a primary which is not ready at that moment does the same, with no fault.
    report:
      version: v1.44.0
      fault: The write of the phase Progressing gets 500, once.
      cause: For a Canary that has failed, shouldAdvance stores the new hash before the rollout has begun.
      page: finds/flagger.md
  - title: If its first status write fails, a Canary is ignored until a restart
    grade: minor
    note: Releases then go live with no analysis, but the Canary never says Initialized.
    report:
      version: v1.44.0
      fault: The first write of a Canary's status gets 500, or its reply is lost.
      cause: processNextWorkItem logs the error, and does not queue the key again.
      page: finds/flagger.md
  - title: If it does not hear that the primary was updated, it rolls the primary out twice
    grade: minor
    note: >
      It costs one spare rollout. A [closed report](https://github.com/fluxcd/flagger/issues/1163) has
      one from the same annotation, with another trigger.
    report:
      version: v1.44.0
      fault: The reply to the update of the primary Deployment is lost.
      cause: Each call of Promote writes a new random annotation into the primary's template.
java-operator-sdk:
  - title: If a child comes and goes while its watch is down, the SDK never makes it again
    grade: reported
    affected: 5.2.3
    note: From 5.3.0 on, it looks for such ghosts. That release was not run.
k6-operator:
  - title: If the create of the initializer fails, the TestRun never starts
    grade: minor
    note: Nothing is damaged, and a new TestRun works.
    report:
      version: v1.6.0
      fault: The create of the initializer's Job gets 500, once.
      cause: reconcile stores the stage initialization before it makes the Job, and never makes it later.
      page: finds/k6-operator.md
  - title: If one create for its runners fails, the TestRun never starts
    grade: reported
    note: The report has another write fail.
    report:
      version: v1.6.0
      fault: The create of a runner's Service gets 500, once.
      cause: createJobSpecs takes the first runner's Job for that of an earlier run.
      link: https://github.com/grafana/k6-operator/issues/800
k8up:
  - title: If the create of one of its Jobs fails, a Backup leaves those volumes out and says Succeeded
    grade: serious
    lasts: That Backup is incomplete for good. The next one covers the volumes.
    note: >
      A lost reply or a crash between two creates does the same. It needs a Backup of more than one
      Job, as for volumes on two nodes. The cause is still there in June 2026.
katib:
  - title: It panics as it shuts down
    grade: minor
    note: >
      The panic comes at the very end of the shutdown. Any SIGTERM should show it, if Katib makes its
      own certificates.
knative-serving:
  - title: Behind stale caches and after a lost reply, latestCreatedRevisionName goes back until the caches catch up
    grade: by-design
    note: >
      Writing a stale status over a newer one was
      [discussed and accepted](https://github.com/knative/serving/pull/6162), as long as
      `observedGeneration` is truthful. No promise was found that this field of a Configuration only
      advances. It heals within the 2 s for which the watches are held.
kopf:
  - title: If the reply to its finalizer patch is lost, the create handler does not run until the object changes again
    grade: serious
    lasts: Until the object changes, or kopf lists again or restarts.
    note: >
      It needs an operator that uses kopf's finalizer. The cause came with
      [this change](https://github.com/nolar/kopf/pull/1252).
kopf-namespace:
  - title: A namespace that is created while its watch on namespaces has expired is not served
    grade: serious
    lasts: Until that Namespace changes, or a restart.
    note: >
      It touches only operators that serve chosen namespaces. kopf asks for bookmarks, which makes an
      expiry rare.
  - title: If the reply to its finalizer patch is lost, the create handler does not run until the object changes again
    grade: same-cause
    note: It is counted under kopf.
  - title: A patch that gets 429 is not sent again
    grade: reported
    note: Fixed in 1.42.2.
kro:
  - title: An edit of the labels or annotations for a generated CRD never reaches it
    grade: minor
    note: >
      It needs no fault, so kubectl is enough to show it. The same early return has been reported
      for other fields.
  - title: If the reply to a prune is lost, the instance goes on listing the pruned kind
    grade: reported
    note: >
      It costs a stale annotation, and one spare list in each reconcile. A rewrite that is not in
      v0.9.4 shrinks the annotation even if it finds no orphan. That was read, and not run.
  - title: Restarted on a definition that was since created again, it can take the finalizer off the new one
    grade: minor
    also: >
      It also takes a second fault: this client asks for its first state as a stream, which gets 500,
      so that it falls back to a list.
    note: >
      The finalizer came back only at the resync. Instances are safe, since their patch has a
      precondition. The code is unchanged in August 2026.
kruise-rollouts:
  - title: If a webhook changes the canary's pod template, it makes canary Deployments without end
    grade: minor
    note: >
      Two trials counted 276 and 1,140, with no replicas. It needs a webhook that treats the canary otherwise
      than the stable Deployment, such as one that copies a Deployment's name into a label.
    report:
      version: v0.6.2
      fault: A webhook adds a label to the pod template of each Deployment that the operator creates.
      cause: >
        filterCanaryDeployment knows its canary only by a template that equals the stable one's. It
        finds none, and creates another with a generated name.
kube-green:
  - title: If one write fails as a namespace goes to sleep, the workloads that slept first never wake
    grade: serious
    lasts: Until somebody scales them. Their sizes are lost.
    note: >
      A refused write of its Secret, or a crash, does the same. The SleepInfo shows a usual sleep and
      wake. [Two](https://github.com/kube-green/kube-green/issues/512)
      [reports](https://github.com/kube-green/kube-green/issues/655) of workloads that do not wake may
      be this bug, but what we could read of them names no cause. The cause is still there in June 2026.
kubernetes-replicator:
  - title: If one delete fails, a copy of a Secret outlives its source
    grade: reported
    note: >
      The copy stays until somebody deletes it. The report has a restart in place of the error. A
      sweep for orphans would mend both.
    report:
      version: v2.12.4
      fault: One delete of a copy gets 500.
      cause: DeleteResource only logs the error, and runs once for each event.
      link: https://github.com/mittwald/kubernetes-replicator/issues/357
  - title: If one create or update of a copy fails, it waits for the next resync
    grade: reported
    note: That comes every 30 minutes. The report has another error than ours.
    report:
      version: v2.12.4
      fault: One create or update of a copy gets 500.
      cause: ResourceAdded and NamespaceAdded only log the error.
      link: https://github.com/mittwald/kubernetes-replicator/issues/356
kuberay:
  - title: Restarted on a RayCluster that was since created again, it can delete a worker of the new one
    grade: minor
    also: The RayCluster has been deleted and created again, with fewer workers.
    note: >
      The worker is replaced at once, but the work that it held is lost. It needs a cluster without
      autoscaling. v1.8.0 has the same code, but asks for a current state as a stream, so on a server
      that streams, this fault alone should not reach it.
  - title: Created again while its watches miss events, a RayCluster gets no pods for up to five minutes
    grade: minor
    also: >
      These are two faults at once: the user does not wait, and every watch is blind for 5 s and
      then expires.
    note: >
      It heals by itself. The authors [foresaw](https://github.com/ray-project/kuberay/pull/2150) a
      pod that vanishes unseen, and only the requeue is missing. The cause is still in v1.7.0.
kueue:
  - title: If the API server is away as it starts, it hangs until its liveness probe ends it
    grade: minor
    note: The restart fixes it. The cause is still there in August 2026.
lws:
  - title: If it does not hear that its ControllerRevision was stored, it makes a second one
    grade: minor
    note: The code tolerates the pair, logs an error, and prunes both after the next roll-out.
mpi-operator:
  - title: After a few failed writes, a finished job keeps its workers for minutes
    grade: minor
    note: >
      It is a race, and was seen once. The workers went after five to ten minutes. The project
      [took this out](https://github.com/kubeflow/mpi-operator/pull/105) in 2019, and it has come back.
    report:
      version: v0.8.2
      fault: Three writes of the MPIJob's status are refused.
      cause: >
        enqueueMPIJob queues each event with AddRateLimited. Until a sync succeeds, each event doubles
        the delay of the next, up to 1,000 s.
olm:
  - title: Two of its loops can go on adding and removing a Subscription's InstallPlanPending
    grade: minor
    note: >
      The install is complete. The two wrote about three times a second until the trial ended, half a
      minute later. The fault seems only to have shifted the timing. Writes of unchanged Subscriptions
      were [taken out](https://github.com/operator-framework/operator-lifecycle-manager/pull/2399) in
      2021, and are there again in August 2026.
  - title: If the reply to the creation of an InstallPlan is lost, a second one is made
    grade: minor
    note: >
      It only leaves an empty plan. Empty plans from the same two writes have been reported after a
      conflict.
  - title: If the reply to an InstallPlan's first status is lost and the next list is slow, its Subscription never resolves
    grade: reported
    note: >
      The report, open since 2021, has the same end state. The stored parts of it name no cause, so
      this plan may supply one. The code is unchanged in August 2026.
  - title: If the unpacking of a bundle is refused for some seconds, the install stands still until the next resync
    grade: minor
    note: >
      It heals within 15 minutes, but shows no error meanwhile. Its limit of eight retries is still
      there in August 2026.
postgres-operator:
  - title: If one write fails as logical backups are turned off, they go on
    grade: minor
    note: This is Zalando's operator. It costs backups that nobody wants, until somebody deletes the CronJob.
    report:
      version: v2.0.1
      fault: After enableLogicalBackup is turned off, the delete of the CronJob gets 500, once.
      cause: Only Update and Delete remove the CronJob. Nothing repeats an Update, and Sync leaves the CronJob.
  - title: If one delete fails, the StatefulSet of a deleted cluster stays
    grade: by-design
    note: >
      Its manual warns of leftovers, though only after a failed sync. It offers finalizers and owner
      references, which are off by default.
    report:
      version: v2.0.1
      fault: The delete of the StatefulSet gets 500, once.
      cause: Delete runs once for the event, and only logs the error.
prometheus-operator:
  - title: After an error on a status write, the status lacks the fields of the scale subresource
    grade: minor
    note: The next write of the status puts them back. Until then an autoscaler would have no selector, which is inferred.
  - title: If one create of the kubelets' Service fails, it is not tried again for three minutes
    grade: by-design
    note: >
      That controller is a loop on a timer, and the next tick is its retry. A
      [flag](https://github.com/prometheus-operator/prometheus-operator/pull/7762) sets the period.
rabbitmq:
  - title: If it does not hear that a StatefulSet was stored, it never enables the feature flags
    grade: same-cause
    note: It is counted under rabbitmq-cluster-operator.
rabbitmq-cluster-operator:
  - title: If it does not hear that a ConfigMap was stored, the brokers are not restarted for the new configuration
    grade: serious
    aimed: true
    lasts: Until the pods restart for another reason, or the configuration changes again.
    note: >
      The annotation was [added](https://github.com/rabbitmq/cluster-operator/pull/394) in 2020 against
      this kind of failure, and leaves this gap. By the same cause, a new cluster may never enable its
      feature flags, which `check` found with no plan given.
      `autoEnableAllFeatureFlags` avoids that. The cause is still there in August 2026.
    report:
      version: v2.22.3
      fault: After an edit of additionalConfig, the reply to the update of the ConfigMap is lost.
      cause: >
        annotateIfNeeded sets serverConfUpdatedAt in a second write, and only if the same reconcile
        saw its update succeed. restartStatefulSetIfNeeded does nothing without that annotation.
      page: finds/rabbitmq-cluster-operator.md
rbac-manager:
  - title: If one delete fails, a user whose access was revoked keeps it
    grade: serious
    lasts: Until an edit, a restart, or the resync after about ten hours.
    note: It logs the error and counts it in a metric. The default branch was at this release.
    report:
      version: v1.10.0
      fault: One delete of a ClusterRoleBinding gets 500.
      cause: reconcileClusterRoleBindings in pkg/reconciler/reconciler.go logs the error, and returns nil.
      page: finds/rbac-manager.md
  - title: Once a watch on its bindings closes, it no longer undoes changes to them
    grade: serious
    lasts: The watch is gone until a restart. Each change stays until another reconcile, or for about ten hours.
    note: An API server closes every watch within an hour.
    report:
      version: v1.10.0
      fault: Each watch closes at its first event.
      cause: Each function in pkg/watcher opens one watch, reads it until it closes, and returns.
      page: finds/rbac-manager.md
  - title: It panics if a watch is refused as it starts
    grade: minor
    note: The restart mends it.
    report:
      version: v1.10.0
      fault: The first three lists and watches get 503.
      cause: Each function in pkg/watcher logs the error of Watch, and then uses the nil result.
      page: finds/rbac-manager.md
reloader:
  - title: If one list of Deployments fails, a changed Secret is never rolled out
    grade: serious
    aimed: true
    lasts: Until the Secret changes again, or the pods restart for another reason.
    note: >
      There is no Event, only a line in the log. The branch `v2`, which is not the default, returns the
      error. `check` finds it under `fail-read`, which was written with this bug known.
  - title: If it restarts during a pause-period, the Deployment stays paused
    grade: reported
    note: It stays so until one of its ConfigMaps or Secrets changes again.
  - title: If its writes fail for a second, a changed Secret is never rolled out
    grade: by-design
    note: A comment in the source states the limit of five retries, and the Deployment gets a Warning.
revision-controller:
  - title: Behind stale ConfigMaps, it still tries to lower latestAvailableRevision
    grade: by-design
    affected: &library openshift/library-go at b9df8bbd9954, af5b21ebad2f and c51f6ebeb7cb
    note: >
      The server refuses the write by a rule that was [added for this](https://github.com/openshift/api/pull/2038),
      so no harm is stored. The controller runs in a small program of ours.
  - title: Behind stale Secrets, it makes revisions that nothing called for
    grade: minor
    affected: *library
    note: >
      It needs a cached client, which library-go's own builder for static pods passes, as our small
      program does. The cost would be spare roll-outs, which the trial does not show.
samples-operator:
  - title: If a create and then a status write are refused, its Config goes on saying SamplesExist=Unknown
    grade: reported
    note: Since April 2021 it copies the cache's object. The code that is run here is of 2019.
sealed-secrets:
  - title: If its writes fail for a second, it gives a SealedSecret up until an edit or a restart
    grade: reported
    note: >
      The maintainers kept the default of five retries, and
      [added](https://github.com/bitnami/sealed-secrets/pull/1633) the flag `--max-unseal-retries`.
spark-operator:
  - title: A SparkConnect's server is never replaced once its pod has ended
    grade: minor
    note: >
      The server is down until somebody deletes its pod. The status does say that it is not ready. An
      [open proposal](https://github.com/kubeflow/spark-operator/pull/2996) may cover this.
  - title: If one deletion of the driver's pod fails after an edit, the application stays INVALIDATING
    grade: minor
    note: >
      The edit is not acted on until something else sets off a reconcile. It was seen on an application that had
      failed, and so had no pod whose events could do that. Upstream has a
      [like report](https://github.com/kubeflow/spark-operator/issues/2905) for PENDING_RERUN, which is another function.
