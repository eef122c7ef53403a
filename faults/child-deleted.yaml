description: When the steps are done, an object of each kind under `recreates` is deleted.
faults:
  - inject: delete
