instance:
  - apply:
      apiVersion: kro.run/v1alpha1
      kind: ResourceGraphDefinition
      metadata: {name: site}
      spec:
        schema:
          apiVersion: v1alpha1
          kind: Site
          spec: {greeting: string, exposed: boolean | default=true}
          status: {available: "${server.status.availableReplicas}"}
        resources:
          - id: pages
            template:
              apiVersion: v1
              kind: ConfigMap
              metadata: {name: "${schema.metadata.name}"}
              data: {greeting: "${schema.spec.greeting}"}
          - id: server
            readyWhen: ["${server.status.availableReplicas == 1}"]
            template:
              apiVersion: apps/v1
              kind: Deployment
              metadata: {name: "${pages.metadata.name}"}
              spec:
                selector: {matchLabels: {app: site}}
                template:
                  metadata: {labels: {app: site}}
                  spec: {containers: [{name: server, image: example.invalid/server}]}
          - id: address
            includeWhen: ["${schema.spec.exposed}"]
            template:
              apiVersion: v1
              kind: Service
              metadata: {name: "${server.metadata.name}"}
              spec: {selector: {app: site}, ports: [{port: 80}]}
  - {wait: resourcegraphdefinitions/site, for: condition=Ready}
  - apply: {apiVersion: kro.run/v1alpha1, kind: Site, metadata: {name: shop}, spec: {greeting: hello}}
  - {wait: sites/shop, for: condition=Ready}
  - settle: 1s
  - {patch: sites/shop, with: {spec: {greeting: welcome, exposed: false}}}
  - {wait: services/shop, for: delete}
  - settle: 1s
  - delete: sites/shop
  - {wait: sites/shop, for: delete}
  - settle: 1s
