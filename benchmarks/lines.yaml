# For `make bench-lines`: bugs of the track record, by target and plan, each with the function that
# has the fault or makes the call that it concerns. They are model-labelled, from the recorded causes.
argo-events: {stale-deployments: Reconcile}
cert-manager: {stale-requests: createNewCertificateRequest}
cloudnative-pg: {lost-reply: createPrimaryInstance}
external-secrets:
  store-status-refused: reconcile
  copies-refused: createOrUpdateExternalSecret
  status-refused-until-renamed: deferPatch
  restart-before-rename: deleteOrphanedSecrets
kro: {prune-reply-lost: pruneOrphans}
lws: {lost-reply: getOrCreateRevisionIfNonExist}
olm:
  install-plan-reply-lost: createInstallPlan
  install-plan-status-reply-lost: createInstallPlan
prometheus-operator: {status-with-shards-refused: UpdateStatus, kubelet-service-refused: syncService}
rabbitmq: {restart-in-deletion: prepareForDeletion, restart-before-resize: deleteSts}
spark-operator: {driver-deletion-refused: deleteDriverPod}
