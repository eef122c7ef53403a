# Trials over several machines, then one report, then the gate. Every step is a make target.
name: trials

on:
  workflow_call:
    inputs:
      markers: {type: string, required: true}
      arguments: {type: string, default: ""}

permissions:
  contents: read

env:
  M: ${{ inputs.markers }}
  ARGS: ${{ inputs.arguments }}
  RECONVERGE_CACHE: ${{ github.workspace }}/.reconverge_cache

jobs:
  # One job looks up the previous report, so that all shards are balanced by the same times.
  previous:
    runs-on: ubuntu-24.04
    outputs:
      key: ${{ steps.report.outputs.cache-matched-key || 'none' }}
    steps:
      - id: report
        uses: actions/cache/restore@v4
        with:
          path: reports/previous
          key: report-${{ inputs.markers }}-
          restore-keys: report-${{ inputs.markers }}-
          lookup-only: true

  shard:
    needs: previous
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: |
            .reconverge_cache/programs
            .reconverge_cache/go/modules
          key: tools-${{ matrix.shard }}-${{ hashFiles('fixtures/**', 'src/reconverge/programs/pins/**') }}
          restore-keys: tools-${{ matrix.shard }}-
      - uses: actions/cache/restore@v4
        with:
          path: reports/previous
          key: ${{ needs.previous.outputs.key }}
      - run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      # The gate judges the results, and notices a shard that left none.
      - run: make shard SHARD=${{ matrix.shard }}/${{ strategy.job-total }}
        continue-on-error: true
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: reports/nightly

  gate:
    needs: [previous, shard]
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: reports/nightly
          merge-multiple: true
      - uses: actions/cache/restore@v4
        with:
          path: reports/previous
          key: ${{ needs.previous.outputs.key }}
      - run: make report
      - run: cat reports/nightly/report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: report
          path: reports/nightly/report
      - run: make gate
      # Only a run that passed becomes the reference, or a regression would be normal by tomorrow.
      - run: make accept
      - uses: actions/cache/save@v4
        with:
          path: reports/previous
          key: report-${{ inputs.markers }}-${{ github.run_id }}-${{ github.run_attempt }}
