wrapped-job:
  - apply:
      apiVersion: workload.codeflare.dev/v1beta2
      kind: AppWrapper
      metadata: {name: train}
      spec:
        components:
          - template:
              apiVersion: batch/v1
              kind: Job
              metadata: {name: train}
              spec:
                template:
                  metadata: {annotations: {reconverge/keep-running: "true"}}
                  spec:
                    restartPolicy: Never
                    containers: [{name: main, image: example.invalid/train:1}]
  - {wait: appwrappers/train, for: condition=PodsReady}
  - settle: 2s
  - {patch: appwrappers/train, with: {spec: {suspend: true}}}
  - {wait: appwrappers/train, for: "jsonpath={.status.phase}=Suspended"}
  - {patch: appwrappers/train, with: {spec: {suspend: false}}}
  - {wait: appwrappers/train, for: condition=PodsReady}
  - settle: 2s
generated-name:
  - apply:
      apiVersion: workload.codeflare.dev/v1beta2
      kind: AppWrapper
      metadata: {name: train}
      spec:
        components:
          - template:
              apiVersion: batch/v1
              kind: Job
              metadata: {generateName: train-}
              spec:
                template:
                  metadata: {annotations: {reconverge/keep-running: "true"}}
                  spec:
                    restartPolicy: Never
                    containers: [{name: main, image: example.invalid/train:1}]
  - {wait: appwrappers/train, for: condition=PodsReady}
  - settle: 2s
  - {patch: appwrappers/train, with: {spec: {suspend: true}}}
  - {wait: appwrappers/train, for: "jsonpath={.status.phase}=Suspended"}
  - settle: 2s
