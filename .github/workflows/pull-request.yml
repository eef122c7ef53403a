name: pull request

on:
  pull_request:

permissions:
  contents: read

concurrency:
  group: pull-request-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    # With an empty cache, most of the time goes into building the bundled targets.
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
      # The embedded node needs root.
      - run: sudo .ci/run
