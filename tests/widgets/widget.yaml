apiVersion: example.test/v1
kind: Widget
metadata:
  name: one
spec:
  size: 1
