name: reconverge
description: Break what your Kubernetes operator depends on, and check that it recovers.
inputs:
  target:
    description: The target file, or its folder.
    default: .
  arguments:
    description: More arguments for `reconverge check`, quoted as in a shell. Nothing is expanded.
    default: ""
  policy:
    description: A gate policy, with margins and waivers.
    default: ""
  baseline:
    description: >-
      The folder of an earlier report. The gate refuses every failure, and what is worse than in
      that. Without it, a pull request is compared with its base branch.
    default: ""
  artifact:
    description: The name under which the report is uploaded. Each job needs its own.
    default: reconverge
outputs:
  report:
    description: The report's folder.
    value: ${{ steps.report.outputs.folder }}
  sarif:
    description: The SARIF file in that folder.
    value: ${{ steps.report.outputs.folder }}/results.sarif
runs:
  using: composite
  steps:
    - name: Install reconverge
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/reconverge"
        pip=("$RUNNER_TEMP/reconverge/bin/pip" install --quiet --disable-pip-version-check)
        "${pip[@]}" --require-hashes --requirement "$GITHUB_ACTION_PATH/requirements.lock"
        "${pip[@]}" --no-deps --no-build-isolation "$GITHUB_ACTION_PATH"

    - name: Name the caches
      id: names
      shell: bash
      env:
        ARTIFACT: ${{ inputs.artifact }}
        BASELINE: ${{ inputs.baseline }}
        BASE_REF: ${{ github.base_ref || github.event.merge_group.base_ref }}
        BASE_SHA: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
      run: |
        pins=$(find "$GITHUB_ACTION_PATH/src/reconverge/programs" -type f -not -name '*.pyc' | sort | xargs cat | cksum)
        needs=$(git ls-files --stage -- '*target.yaml' '*go.sum' '*pom.xml' '*.gradle*' '*Cargo.lock' | cksum || true)
        branch=${BASE_REF:-$GITHUB_REF_NAME}
        runs="reconverge-run:$ARTIFACT:${branch#refs/heads/}"
        rm -rf "$RUNNER_TEMP/reconverge-base"
        {
          echo "builds=reconverge-$RUNNER_OS-$RUNNER_ARCH-${pins%% *}-${needs%% *}"
          echo "runs=${runs//,/_}"
          if [ -z "$BASE_REF" ]; then
            echo "role=base"
          elif [ -z "$BASELINE" ]; then
            echo "role=change"
            echo "base=$BASE_SHA"
          fi
          echo "paths<<END"
          printf '%s\n' ~/.cache/reconverge ~/.cache/go-build ~/go/pkg/mod ~/.m2/repository \
            ~/.gradle/caches ~/.cargo/registry ~/.cargo/git
          git ls-files -- '*Cargo.lock' | sed 's/Cargo.lock$/target/' || true
          echo END
        } >> "$GITHUB_OUTPUT"

    - id: builds
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.names.outputs.paths }}
        key: ${{ steps.names.outputs.builds }}
        restore-keys: reconverge-${{ runner.os }}-${{ runner.arch }}-

    # The run of the base's very commit, or else the branch's newest.
    - id: base
      if: steps.names.outputs.role == 'change'
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/reconverge-base
        key: "${{ steps.names.outputs.runs }}:${{ steps.names.outputs.base }}:"
        restore-keys: |
          ${{ steps.names.outputs.runs }}:${{ steps.names.outputs.base }}:
          ${{ steps.names.outputs.runs }}:

    - name: Run the trials
      shell: bash
      env:
        TARGET: ${{ inputs.target }}
        ARGUMENTS: ${{ inputs.arguments }}
        BASE_SHA: ${{ steps.names.outputs.base }}
        FOUND: ${{ steps.base.outputs.cache-matched-key }}
      # A failed or inconclusive trial is for the gate to judge. Bad input ends the job here.
      run: |
        words=()
        if [ -n "$BASE_SHA" ]; then
          if git cat-file -e "$BASE_SHA" 2>/dev/null || git fetch --quiet --depth=1 origin "$BASE_SHA"; then
            words+=(--changed-since "$BASE_SHA")
          else
            echo "::warning::The base's commit could not be fetched, so this is a whole check."
          fi
          if [ -z "$FOUND" ]; then
            echo "::warning::There is no run of the base branch, so every failure counts as new. Run this workflow on that branch, too."
          else
            words+=(--replay "$RUNNER_TEMP/reconverge-base")
            [[ $FOUND == *":$BASE_SHA:"* ]] || echo "::notice::The base's commit has no run. This is compared with the newest run of its branch."
          fi
        fi
        while IFS= read -r -d '' word; do words+=("$word"); done < <(xargs -r printf '%s\0' <<< "$ARGUMENTS")
        wait $!
        code=0
        "$RUNNER_TEMP/reconverge/bin/reconverge" check "$TARGET" --out "$RUNNER_TEMP/reconverge-run" "${words[@]}" || code=$?
        test "$code" != 2

    - if: ${{ !cancelled() && steps.builds.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.names.outputs.paths }}
        key: ${{ steps.names.outputs.builds }}

    - name: Make the report
      id: report
      shell: bash
      env:
        ROLE: ${{ steps.names.outputs.role }}
      run: |
        run=$RUNNER_TEMP/reconverge-run base=$RUNNER_TEMP/reconverge-base
        runs=("$run")
        [ ! -d "$base" ] || runs+=("$base")
        "$RUNNER_TEMP/reconverge/bin/reconverge" report "${runs[@]}" --out "$run/report"
        echo "folder=$run/report" >> "$GITHUB_OUTPUT"
        if [ "$ROLE" = base ]; then
          mkdir -p "$base" "$run/derived-plans"
          cp -R "$run/summary.json" "$run/derived-plans" "$base"
        fi

    # It comes before the gate, since a branch that fails is what a pull request must know of.
    - if: steps.names.outputs.role == 'base'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/reconverge-base
        key: "${{ steps.names.outputs.runs }}:${{ github.sha }}:${{ github.run_id }}-${{ github.run_attempt }}"

    - uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.report.outputs.folder }}
        include-hidden-files: true

    - name: Gate
      shell: bash
      env:
        POLICY: ${{ inputs.policy }}
        BASELINE: ${{ inputs.baseline }}
        ROLE: ${{ steps.names.outputs.role }}
      run: |
        words=()
        if [ "$ROLE" = change ]; then
          words+=(--only-new)
          [ ! -d "$RUNNER_TEMP/reconverge-base" ] || BASELINE=$RUNNER_TEMP/reconverge-base
        fi
        "$RUNNER_TEMP/reconverge/bin/reconverge" gate "$RUNNER_TEMP/reconverge-run" "${words[@]}" \
          ${POLICY:+--policy "$POLICY"} ${BASELINE:+--baseline "$BASELINE"}
