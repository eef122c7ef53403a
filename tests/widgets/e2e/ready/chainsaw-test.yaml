apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: ready
spec:
  # The operator must be long done by then, even on a busy machine, or a failure proves nothing.
  timeouts: {assert: 15s}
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
