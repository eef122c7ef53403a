name: nightly

on:
  schedule:
    - cron: 17 2 * * *
  workflow_dispatch:

permissions:
  contents: read

jobs:
  trials:
    uses: ./.github/workflows/trials.yml
    with:
      markers: nightly

  search:
    strategy:
      fail-fast: false
      matrix:
        target: [knative-serving, olm, rabbitmq]
    uses: ./.github/workflows/search.yml
    with:
      target: ${{ matrix.target }}

  slow-tests:
    runs-on: ubuntu-24.04
    # The soak builds every bundled and adopted operator, and then runs for about two hours.
    timeout-minutes: 300
    strategy:
      fail-fast: false
      matrix:
        target: [test-nightly, test-kind, verdicts, soak, mutants]
    steps:
      - uses: actions/checkout@v7
      # The embedded node needs root.
      - run: sudo make ${{ matrix.target }}
