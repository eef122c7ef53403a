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
  # One job gets the previous report, so that all shards are balanced by the same times.
  previous:
    runs-on: ubuntu-24.04
    steps:
      - if: github.ref_type != 'tag'
        uses: actions/cache/restore@v5
        with:
          path: reports/previous
          key: report-${{ inputs.markers }}-
          restore-keys: report-${{ inputs.markers }}-
      # One tag cannot read the caches of another, so each release keeps its report as an asset.
      - if: github.ref_type == 'tag'
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          last=$(gh release list --exclude-drafts --exclude-pre-releases --limit 1 --json tagName --jq '.[].tagName')
          if [ -z "$last" ]; then
            echo "::warning::This is the first release, so it is compared with no other."
          else
            mkdir -p reports/previous
            gh release download "$last" --pattern report.tar.gz
            tar --extract --file report.tar.gz --directory reports/previous
          fi
      - uses: actions/upload-artifact@v7
        with:
          name: previous
          path: reports/previous
          include-hidden-files: true
          if-no-files-found: ignore

  shard:
    needs: previous
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/cache@v5
        with:
          path: |
            .reconverge_cache/programs
            .reconverge_cache/go/modules
          key: tools-${{ matrix.shard }}-${{ hashFiles('fixtures/**', 'src/reconverge/programs/pins/**') }}
          restore-keys: tools-${{ matrix.shard }}-
      - uses: actions/download-artifact@v8
        with:
          pattern: previous
          path: reports/previous
          merge-multiple: true
      - run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      # The gate judges the results, and notices a shard that left none.
      - run: make shard SHARD=${{ matrix.shard }}/${{ strategy.job-total }}
        continue-on-error: true
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: reports/nightly

  gate:
    needs: [previous, shard]
    if: ${{ !cancelled() && needs.previous.result == 'success' }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: reports/nightly
          merge-multiple: true
      - uses: actions/download-artifact@v8
        with:
          pattern: previous
          path: reports/previous
          merge-multiple: true
      - run: make report
      - run: cat reports/nightly/report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        with:
          name: report
          path: reports/nightly/report
          include-hidden-files: true
      - run: make gate
      # Only a run that passed becomes the reference, or a regression would be normal by tomorrow.
      - run: make accept
      - if: github.ref_type != 'tag'
        uses: actions/cache/save@v5
        with:
          path: reports/previous
          key: report-${{ inputs.markers }}-${{ github.run_id }}-${{ github.run_attempt }}
