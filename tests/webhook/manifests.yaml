apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.test}
spec:
  group: example.test
  scope: Namespaced
  names: {plural: widgets, kind: Widget}
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig: {service: {namespace: hooks, name: webhook}}
  versions:
    - &version
      name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    - {<<: *version, name: v2, storage: false}
---
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: hooks}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: webhook, namespace: hooks}}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings, namespace: hooks}
    data: {colour: green, motto: onward}
  - {apiVersion: issuer.example.test/v1, kind: Certificate, metadata: {name: absent}}
  - apiVersion: v1
    kind: Service
    metadata: {name: webhook, namespace: hooks}
    spec: {selector: {app: webhook}, ports: [{port: 443, targetPort: 9443}]}
  - apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata: {name: widgets}
    webhooks:
      - name: label.example.test
        admissionReviewVersions: [v1]
        sideEffects: None
        clientConfig: {service: {namespace: hooks, name: webhook}}
        rules:
          - apiGroups: [example.test]
            apiVersions: [v1]
            resources: [widgets, widgets/status]
            operations: [CREATE, UPDATE]
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: webhook, namespace: hooks}
    spec:
      selector: {matchLabels: {app: webhook}}
      template:
        metadata: {labels: {app: webhook}}
        spec:
          serviceAccountName: webhook
          containers:
            - name: webhook
              image: unused
              env: [{name: COLOUR, valueFrom: {configMapKeyRef: {name: settings, key: colour}}}]
              readinessProbe: {tcpSocket: {port: 9443}}
              volumeMounts:
                - {name: certs, mountPath: /etc/webhook/certs}
                - {name: motto, mountPath: /motto}
          volumes:
            - {name: certs, secret: {secretName: serving}}
            - {name: motto, configMap: {name: settings, items: [{key: motto, path: text}]}}
