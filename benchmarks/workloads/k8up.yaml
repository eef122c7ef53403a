backup:
  - apply: {apiVersion: v1, kind: Secret, metadata: {name: backup-repo}, stringData: {password: made-up-repo-password}}
  - apply: {apiVersion: v1, kind: Secret, metadata: {name: backup-credentials}, stringData: {username: made-up-user-name, password: made-up-s3-password}}
  - apply: &claim
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: orders}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - apply:
      <<: *claim
      metadata: {name: photos, annotations: {k8up.io/backup-restic-args: '["--exclude", "thumbnails"]'}}
  - {wait: persistentvolumeclaims, for: "jsonpath={.status.phase}=Bound"}
  - apply: config/samples/k8up_v1_backup.yaml
  - {wait: backups/k8up-test, for: condition=Completed, timeout: 45s}
  - settle: 2s
