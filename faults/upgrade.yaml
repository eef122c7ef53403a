description: The workload runs on the earlier version, which is then upgraded.
faults:
  - inject: upgrade
