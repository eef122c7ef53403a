description: The Widget grows, and that is taken back.
faults:
  - {inject: revert, object: widgets/one, with: {spec: {size: 2}}}
