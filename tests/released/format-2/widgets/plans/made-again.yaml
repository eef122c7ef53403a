description: The Widget is deleted, and created again.
faults:
  - {inject: recreate, object: widgets/one}
