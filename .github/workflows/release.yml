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

  image:
    if: github.event_name == 'push'
    strategy:
      matrix:
        include:
          - {architecture: amd64, runner: ubuntu-24.04}
          - {architecture: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v7
      - run: make image
      - run: docker run --rm reconverge --version
      - run: docker save reconverge | gzip > reconverge-image-${{ matrix.architecture }}.tar.gz
      - uses: actions/upload-artifact@v7
        with:
          name: image-${{ matrix.architecture }}
          path: reconverge-image-*.tar.gz

  # Only what has passed the gate is released. Its report is what the next release is gated against.
  publish:
    needs: [trials, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
      - run: make wheel
      - uses: actions/download-artifact@v8
        with:
          pattern: image-*
          path: dist
          merge-multiple: true
      - uses: actions/download-artifact@v8
        with:
          name: report
          path: report
      - run: tar --create --gzip --file dist/report.tar.gz --directory report .
      - env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*

  candidate:
    if: github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    env:
      TARGET: ${{ inputs.target }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/checkout@v7
        with:
          repository: ${{ inputs.repository }}
          ref: ${{ inputs.ref }}
          path: candidate
          persist-credentials: false
      - run: make candidate SOURCE=candidate
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: report
          path: reports/nightly/report
