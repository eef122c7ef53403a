description: Before the first step, the target's token is rotated and the old one is refused.
faults:
  - inject: rotate-token
