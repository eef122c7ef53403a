apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: ready
spec:
  timeouts: {assert: 5s}
  steps:
    - try:
        - apply: {file: ../../widget.yaml}
        - assert:
            resource:
              apiVersion: example.test/v1
              kind: Widget
              metadata: {name: one}
              status:
                (conditions[?type == 'Ready']): [{status: "True"}]
