# One target's search, over several machines. It goes on where the last one stopped.
name: search

on:
  workflow_call:
    inputs:
      target: {type: string, required: true}

permissions:
  contents: read

env:
  TARGET: ${{ inputs.target }}

jobs:
  shard:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/cache/restore@v5
        with:
          path: reports/previous
          key: search-${{ inputs.target }}-
          restore-keys: search-${{ inputs.target }}-
      # The embedded node needs root.
      - run: sudo make search TARGET="$TARGET" SHARD=${{ matrix.shard }}/${{ strategy.job-total }}
      - run: sudo chown -R "$USER" reports
      - uses: actions/upload-artifact@v7
        with:
          name: search-${{ inputs.target }}-${{ matrix.shard }}
          path: reports/nightly

  merge:
    needs: shard
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          pattern: search-${{ inputs.target }}-*
          path: reports/nightly
          merge-multiple: true
      - run: make report
      - uses: actions/upload-artifact@v7
        with:
          name: findings-${{ inputs.target }}
          path: reports/nightly/report
      - run: make accept
      - uses: actions/cache/save@v5
        with:
          path: reports/previous
          key: search-${{ inputs.target }}-${{ github.run_id }}-${{ github.run_attempt }}
