name: release

on:
  push:
    tags: [v*]
  workflow_dispatch:
    inputs:
      target: {description: A bundled target, required: true}
      repository: {description: "Its repository, as owner/name", required: true}
      ref: {description: The commit or branch to compare with its last release, required: true}

permissions:
  contents: read

jobs:
  trials:
    if: github.event_name == 'push'
    uses: ./.github/workflows/trials.yml
    with:
      markers: release
      arguments: --repeat 3

  candidate:
    if: github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    env:
      TARGET: ${{ inputs.target }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: ${{ inputs.repository }}
          ref: ${{ inputs.ref }}
          path: candidate
          persist-credentials: false
      - run: make candidate SOURCE=candidate
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: report
          path: reports/nightly/report
