# `edits` replaces text in the draft. `bugs` becomes known-bugs.yaml, and `plans` goes in plans/.
# `contracts` is added to the draft. Each entry declares a difference that the judge would fail.
# `files` is a folder to copy over the draft, and `conda` lists programs for it from conda-forge.
# `page` is one of the manual's, whose files are written over the draft.
lws:
  module: sigs.k8s.io/lws@v0.10.0
  contracts:
    - name: restores
      ignore: controllerrevisions
      reason: It does not watch its ControllerRevisions. It makes a missing one at the next reconcile.
  bugs:
    - title: If it does not hear that its ControllerRevision was stored, it makes a second one
      evidence: >
        getOrCreateRevisionIfNonExist finds the revision by a label on the leader StatefulSet. Until
        that exists, each attempt creates a revision with the next number.
      versions: [default]
      contracts: [no-duplicates, same-end-state]
      match: {resource: controllerrevisions}
      workload: leaderworkerset
      plan: lost-reply
kro:
  module: github.com/kubernetes-sigs/kro@v0.9.4
  contracts:
    - name: same-end-state
      ignore: customresourcedefinitions.metadata.labels.kro.run/resource-graph-definition-id
      reason: >
        A CRD outlives its definition, and kro never updates its labels. So this one names the
        first definition that got as far as making the CRD, even if that is gone.
    - name: converges
      drop: true
      plans: scale-6bb17e69
      reason: The copies of a definition all ask for the same CRD, and it rightly refuses them.
  plans:
    crd-label-taken-back:
      description: The definition is created with a label for its CRD, which is then removed.
      faults:
        - {inject: revert, object: resourcegraphdefinitions/site, start: {step: 1},
           with: {spec: {schema: {metadata: {labels: {team: shop}}}}}}
    prune-reply-lost:
      description: The reply to the deletion of a Service that is no longer wanted is lost.
      faults: [{inject: lost-reply, match: {verb: delete, resource: services}, end: {count: 1}}]
  bugs:
    - title: An edit of the labels or annotations for a generated CRD never reaches it
      evidence: >
        CRDWrapper.Ensure in pkg/client/crd.go compares only the CRD's versions and names, and
        returns early if those are the same.
      versions: [default]
      contracts: [same-end-state]
      match: {resource: customresourcedefinitions, field: .metadata}
      workload: instance
      plan: crd-label-taken-back
    - title: If the reply to a prune is lost, the instance goes on listing the pruned kind
      link: https://github.com/kubernetes-sigs/kro/pull/1355
      evidence: >
        pruneOrphans in pkg/controller/instance/resources.go returns before it shrinks the ApplySet's
        annotation if it finds no orphan. So every later reconcile lists that kind too.
      versions: [default]
      contracts: [same-end-state]
      match: {resource: sites, field: "*contains-group-kinds*"}
      workload: instance
      plan: prune-reply-lost
    - title: Restarted on a definition that was since created again, it can take the finalizer off the new one
      evidence: >
        setUnmanaged in pkg/controller/resourcegraphdefinition sends a merge patch with neither a UID
        nor a resourceVersion, so the clean-up of the old definition reaches the new one. The
        finalizer comes back at the next reconcile, which may be the resync.
      versions: [default]
      contracts: [same-end-state]
      match: {resource: resourcegraphdefinitions, field: .metadata.finalizers*, actual: absent}
      faulted: stale-restart
      workload: resourcegraphdefinition
      plan: stale-restart
      race: true
sealed-secrets:
  module: github.com/bitnami-labs/sealed-secrets@v0.40.0
  # Its sample's ciphertext is a stub. A real one must be sealed for the running controller's key.
  edits:
    "'{build}/manager', ./cmd/controller]": "'{build}/', ./cmd/controller, ./cmd/kubeseal]"
    "command: [manager]": "command: [controller]\n  ready: [{wait: secrets, selector: sealedsecrets.bitnami.com/sealed-secrets-key, for: create}]"
    "apply: docs/examples/config-template/sealedsecret.yaml": >-
      run: [bash, -c, "kubectl create secret generic example --from-literal=password=swordfish1 --dry-run=client -o json | kubeseal --cert <(kubectl get secrets -l sealedsecrets.bitnami.com/sealed-secrets-key -o jsonpath='{..tls\\.crt}' | base64 -d) | kubectl apply -f -"]
  contracts:
    - name: restores
      ignore: secrets
      plans: edit-child-secrets-example
      reason: Its handler for Secrets acts on a deletion, and not on an edit.
  bugs:
    - title: If its writes fail for a second, it gives a SealedSecret up until an edit or a restart
      link: https://github.com/bitnami/sealed-secrets/issues/1599
      evidence: processNextItem forgets a key after five retries, which are over in about 0.2 s.
      versions: [default]
      contracts: [same-end-state]
      match:
        - {resource: secrets, actual: none}
        - {resource: sealedsecrets, field: .status, actual: absent}
        - {resource: sealedsecrets, field: ".status.conditions[Synced]"}
      workload: sealedsecret
      plan: write-error
kuberay:
  module: github.com/ray-project/kuberay/ray-operator@v1.5.0
  plans:
    created-again-unseen:
      description: As the first pod is made, the RayCluster is deleted and created again, unseen.
      faults:
        - {inject: hurry, start: {request: {verb: create, resource: pods}}}
        - {inject: watch-gap, start: {request: {verb: create, resource: pods}}, end: {duration: 5s}}
    parameter-taken-back:
      description: A start parameter is added to the RayCluster, and taken back.
      faults:
        - {inject: revert, object: rayclusters/raycluster-kuberay,
           with: {spec: {headGroupSpec: {rayStartParams: {disable-usage-stats: "true"}}}}}
  bugs:
    - title: Created again while its watches miss events, a RayCluster gets no pods for up to five minutes
      evidence: >
        Expectations are kept by the cluster's name. IsSatisfied waits for a pod that the garbage
        collector has removed. That expectation lapses after 30 s, but nothing requeues the cluster
        then, so the next reconcile is the periodic one, after 300 s.
      versions: [default]
      contracts: [same-end-state]
      match:
        - {resource: pods, actual: none}
        - {resource: rayclusters, field: .status, reason: HeadPodNotFound}
      faulted: [watch *, list *]
      workload: raycluster
      plan: created-again-unseen
    - title: After an edit that changes nothing else in its status, observedGeneration stays behind
      link: https://github.com/ray-project/kuberay/issues/1217
      versions: [default]
      contracts: [same-end-state]
      match: {resource: rayclusters, field: .status.observedGeneration}
      workload: raycluster
      plan: parameter-taken-back
    - title: Restarted on a RayCluster that was since created again, it can delete a worker of the new one
      evidence: >
        reconcilePods finds pods by the cluster's name, and not by their owner. It keeps making the old
        cluster's second worker, which the garbage collector keeps removing. If one is there as the
        cache catches up, it scales down by deleting whichever is listed first.
      versions: [default]
      contracts: [no-duplicates, backs-off]
      match:
        - {resource: pods, name: "*-worker-*"}
        - {resource: rayclusters, last_reply: "update * 409 *UID in precondition*"}
      faulted: stale-restart
      workload: raycluster
      plan: stale-restart
      race: true
spark-operator:
  module: github.com/kubeflow/spark-operator/v2@v2.6.1
  # There is no Spark to submit an application with, so only the way to its failure can be tested.
  edits:
    "    - patch: sparkapplications/": |2-
          - {wait: sparkapplications/sparkapplication-sample, for: "jsonpath={.status.applicationState.state}=FAILED"}
          - patch: sparkapplications/
  plans:
    driver-deletion-refused:
      description: After an edit, the first deletion of the driver's pod gets 500.
      faults: [{inject: error, status: 500, match: {verb: delete, resource: pods}, end: {count: 1}}]
    server-shut-down:
      description: The node of a SparkConnect's server is shut down, and leaves its pod Failed.
      faults: [{inject: pod-shutdown, match: {name: shared-server}, start: done, end: {count: 1}}]
  bugs:
    - title: A SparkConnect's server is never replaced once its pod has ended
      evidence: >
        createOrUpdateServerPod makes the pod if there is none, and never looks at its phase. A pod
        that a kubelet has evicted or shut down stays, whatever its restart policy.
      versions: [default]
      contracts: [same-end-state]
      match:
        - {resource: pods, name: shared-server, field: .status.*}
        - {resource: sparkconnects, field: .status.state, actual: NotReady}
        - {resource: sparkconnects, field: "*ServerPodReady*"}
      workload: connect-server
      plan: server-shut-down
    - title: If one deletion of the driver's pod fails after an edit, the application stays INVALIDATING
      evidence: >
        reconcileInvalidatingSparkApplication only logs the error of deleteSparkResources. It stores
        the same status, which brings no event, and returns with no requeue.
      versions: [default]
      contracts: [same-end-state]
      match: {resource: sparkapplications, field: .status.applicationState.state, actual: INVALIDATING}
      faulted: delete pods
      workload: sparkapplication
      plan: driver-deletion-refused
kueue:
  module: sigs.k8s.io/kueue@v0.17.0
  plans:
    unavailable-at-start:
      description: For the target's first 3 s, every request gets 503.
      faults: [{inject: error, status: 503, start: startup, end: {duration: 3s}}]
    stale-workloads:
      description: For 4 s it hears nothing of Workloads.
      faults: [{inject: watch-hold, match: {resource: workloads}, end: {duration: 4s}}]
  bugs:
    - title: Behind stale Workloads, it tries to create a Job's Workload in a hot loop
      link: https://github.com/kubernetes-sigs/kueue/pull/12931
      evidence: ReconcileGenericJob answers AlreadyExists with a requeue after one nanosecond.
      versions: [default]
      contracts: [backs-off]
      match: {resource: workloads, last_reply: "create * 409"}
      workload: preemption
      plan: stale-workloads
    - title: If the API server is away as it starts, it hangs until its liveness probe ends it
      evidence: >
        The manager that bootstraps its certificates fails, which is only logged, and the start
        goes on waiting for `certsReady`.
      versions: [default]
      contracts: [converges]
      match: {actual: "*readiness probe"}
      workload: localqueue
      plan: unavailable-at-start
cloudnative-pg:
  module: github.com/cloudnative-pg/cloudnative-pg@v1.30.2
  contracts:
    - name: pods-answer
      drop: true
      reason: This draft is about its first objects. cloudnative-pg-data has real PostgreSQL.
  # It looks for a copy of itself where its image has one.
  edits:
    "[go, build, -o, '{build}/manager', ./cmd/manager]": >-
      [sh, -c, 'go build -o {build}/manager ./cmd/manager && mkdir -p operator && cp {build}/manager operator/manager_$(go env GOARCH)']
  bugs:
    - title: If the reply to the creation of its first volume claim is lost, it waits for ever
      link: https://github.com/cloudnative-pg/cloudnative-pg/issues/11036
      evidence: >
        createPrimaryInstance makes the claim and then the Job that fills it. Its recovery makes
        a missing Job again only if the status names the primary or the claim has its role label.
        Neither is set here, so it waits for the claim to be filled, and rewrites its status meanwhile.
      versions: [default]
      contracts: [same-end-state, quiesces]
      match:
        - {contract: quiesces}
        - {resource: clusters, field: .status}
        - {resource: persistentvolumeclaims, field: .metadata}
        - {resource: persistentvolumeclaims, field: ".status.conditions[Unused]"}
        - {resource: pods, actual: none}
        - {resource: jobs, actual: none}
      workload: cluster
      plan: lost-reply
    - title: Restarted on an older state after a refused stream, it deletes a Cluster's monitoring ConfigMap for a while
      evidence: It takes the Cluster for deleted, removes the ConfigMap as dangling, and makes it again.
      versions: [default]
      contracts: [no-duplicates]
      match: {resource: configmaps, name: cnpg-default-monitoring}
      workload: cluster
      plan: stale-restart
      race: true
cloudnative-pg-data:
  module: github.com/cloudnative-pg/cloudnative-pg@v1.30.2
  page: docs/tutorial-data.md
  edits:
    "contracts:\n": |
      contracts:
        - name: restores
          ignore: [serviceaccounts, roles, rolebindings]
          reason: It watches none of these. It makes a missing one at the next reconcile.
  bugs:
    - title: If the reply to the creation of its first volume claim is lost, it waits for ever
      link: https://github.com/cloudnative-pg/cloudnative-pg/issues/11036
      evidence: It is the bug of that title under cloudnative-pg, here with real PostgreSQL.
      versions: [default]
      contracts: [converges]
      match: {resource: clusters, actual: .status.readyInstances is not set}
      faulted: create persistentvolumeclaims
      workload: three
      plan: lost-reply
katib:
  module: github.com/kubeflow/katib@v0.19.0
  bugs:
    - title: It panics as it shuts down
      evidence: >
        main defers `close(certsReady)`, and the certificate rotator has closed that channel already.
      versions: [default]
      contracts: [stays-up]
      match: {actual: "*close of closed channel*"}
      workload: experiment
      plan: sigterm
prometheus-operator:
  module: github.com/prometheus-operator/prometheus-operator@v0.92.1
  contracts:
    - name: restores
      ignore: [services, endpoints]
      reason: >
        It watches neither. It makes the governing Service again at the next reconcile, and the
        kubelets' Service and Endpoints at the next tick.
    - name: same-end-state
      ignore:
        - endpoints.subsets[*].addresses[*].targetRef.uid
        - statefulsets.metadata.annotations.prometheus-operator-input-hash
      reason: >
        It lists the Nodes only every three minutes. The hash takes in the Prometheus's generation,
        which starts anew in one that is restored or created again.
  plans:
    kubelet-service-refused:
      description: The first create of the kubelets' Service gets 500.
      faults:
        - {inject: error, status: 500, match: {verb: create, resource: services, name: kubelet},
           start: startup, end: {count: 1}}
    status-with-shards-refused:
      description: Each write of a status that holds the scale fields is refused, until all is quiet.
      faults:
        - {inject: refuse, match: {resource: prometheuses, body: "jsonpath={.status.shards}=1"},
           end: {duration: 30s}}
  bugs:
    - title: After an error on a status write, the status lacks the fields of the scale subresource
      evidence: >
        UpdateStatus in pkg/prometheus/server takes any error for a CRD that lacks `shards` and
        `selector`. It applies the status again without them, and returns no error.
      versions: [default]
      contracts: [same-end-state]
      match:
        - {resource: prometheuses, field: .status.selector, actual: absent}
        - {resource: prometheuses, field: .status.shards, actual: absent}
      workload: prometheus
      plan: status-with-shards-refused
    - title: If one create of the kubelets' Service fails, it is not tried again for three minutes
      evidence: >
        The kubelet controller logs the error, and waits for its next tick. So it does if its list of
        Nodes or its create of the Endpoints fails.
      versions: [default]
      contracts: [same-end-state]
      match:
        - {resource: services, name: kubelet, actual: none}
        - {resource: endpoints, name: kubelet, actual: none}
      workload: prometheus
      plan: kubelet-service-refused
argo-events:
  module: github.com/argoproj/argo-events@v1.9.12
  contracts:
    - name: restores
      ignore: secrets
      reason: It does not watch an EventBus's Secrets. It makes a missing one at the next reconcile.
  plans:
    stale-deployments:
      description: For 12 s it hears nothing of Deployments.
      faults: [{inject: watch-hold, match: {resource: deployments}, end: {duration: 12s}}]
  bugs:
    - title: Behind stale Deployments, it makes two Deployments for a Sensor or an EventSource
      evidence: >
        getDeployment in pkg/reconciler/sensor and eventsource lists from the cache, and the
        Deployment that it then creates has a generated name. Nothing removes the second one.
      versions: [default]
      contracts: [no-duplicates, same-end-state]
      match: {resource: deployments}
      faulted: [watch deployments, list deployments, create deployments]
      workload: sensor
      plan: stale-deployments
external-secrets:
  module: github.com/external-secrets/external-secrets@v0.16.2
  contracts:
    - name: keeps-data
      ignore: secrets.data.uuid
      plans: [refuse-step5-update-externalsecrets-status-uuid, already-exists]
      reason: &regenerates Until its status says that the sync was done, each retry generates the value again.
    - {name: keeps-data, ignore: secrets.data.uuid, faults: lost-reply, reason: *regenerates}
  plans:
    store-status-refused:
      description: The first write of the store's status gets 500.
      faults:
        - {inject: error, status: 500, match: {verb: patch, resource: clustersecretstores}, end: {count: 1}}
    copies-refused:
      description: For 3 s, each create of an ExternalSecret gets 500.
      faults:
        - {inject: error, status: 500, match: {verb: create, resource: externalsecrets}, end: {duration: 3s}}
    status-refused-until-renamed:
      description: The ClusterExternalSecret's status cannot be written until it has been renamed.
      faults:
        - {inject: error, status: 500, match: {verb: patch, resource: clusterexternalsecrets},
           end: {event: {wait: externalsecrets/all-over, namespace: default, for: create}}}
    restart-before-rename:
      description: It restarts, and for 10 s sees the ExternalSecrets as they were before the last edit.
      faults: [{inject: stale-restart, match: {resource: externalsecrets}, end: {duration: 10s}}]
  bugs:
    - title: If one write of a store's status fails, the store is not Ready for five minutes
      evidence: >
        reconcile in pkg/controllers/secretstore/common.go patches the status in a deferred function
        that only logs the error. The next try is the periodic one.
      versions: [default]
      contracts: [converges]
      match: {resource: clustersecretstores, last_reply: "patch * 500"}
      workload: renamed-secret
      plan: store-status-refused
    - title: If its creates fail for a moment, a ClusterExternalSecret leaves a namespace out until its next refresh
      evidence: >
        reconcile in pkg/controllers/clusterexternalsecret notes the namespace in failedNamespaces,
        and returns no error. The next try is after refreshTime, by default an hour.
      versions: [default]
      contracts: [converges]
      match: {resource: secrets, name: everywhere, actual: no such object}
      workload: renamed-secret
      plan: copies-refused
    - title: If every write of its status fails until it is renamed, a ClusterExternalSecret keeps its old Secrets
      evidence: >
        removeOldSecrets knows the old name and the namespaces only from the status, and deferPatch
        only logs a failure to store that.
      versions: [default]
      contracts: [same-end-state]
      match: {expected: 0, actual: everywhere}
      workload: renamed-secret
      plan: status-refused-until-renamed
    - title: Restarted on an older state, it deletes a Secret that is in use, until its cache catches up
      evidence: >
        deleteOrphanedSecrets deletes each Secret with the owner's label whose name is not that in the
        cached ExternalSecret. It is made again once the cache has caught up.
      versions: [default]
      contracts: [keeps-data, no-duplicates]
      match: {resource: secrets}
      workload: renamed-secret
      plan: restart-before-rename
    - title: It syncs again from a stale cache, so a generated value changes just after Ready
      link: https://github.com/external-secrets/external-secrets/issues/6681
      evidence: >
        The new Secret brings another reconcile before the cache has the status of the first sync.
        That one stores a new value, and its write of the status gets 409. It takes no fault, so this
        record also fits any other cause of a new value in that Secret.
      versions: [default]
      contracts: [keeps-data]
      match: {resource: secrets, name: uuid-secret, field: .data.uuid}
      workload: externalsecret
      plan: stale-restart
      race: true
external-secrets-vault:
  module: github.com/external-secrets/external-secrets@v0.16.2
  files: vault
  conda: [vault=2.0.1]
  plans:
    push-status-refused:
      description: After an edit of the PushSecret, the write of its status gets 500. It is deleted soon after.
      faults:
        - {inject: error, status: 500, match: {verb: patch, resource: pushsecrets, subresource: status, step: 8},
           end: {count: 1}}
  bugs:
    - title: If one write of a PushSecret's status fails, a deletion within the hour leaves its secret in Vault
      evidence: >
        Reconcile in pkg/controllers/pushsecret patches the status in a deferred function that only
        logs the error, so the next try is the periodic one. A deletion removes only what the status lists.
      versions: [default]
      contracts: [no-orphans, same-end-state, converges]
      match:
        - {resource: pushsecrets, field: .status}
        - {resource: pushsecrets, last_reply: "patch pushsecrets/push/status *"}
        - {resource: vault, name: second}
        - {resource: vault, actual: second}
      faulted: patch pushsecrets*
      workload: pushsecret
      plan: push-status-refused
    - title: If one write of a store's status fails, the store is not Ready for five minutes
      evidence: It is the bug of that title under external-secrets, here with a SecretStore.
      versions: [default]
      contracts: [converges]
      match: {resource: secretstores, last_reply: "patch secretstores/vault/status *"}
      workload: pushsecret
      plan: write-error
