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
    description: The folder of an earlier report. The gate refuses what is worse than in that.
    default: ""
  artifact:
    description: The name under which the report is uploaded.
    default: reconverge
outputs:
  report:
    description: The report's folder.
    value: ${{ steps.report.outputs.folder }}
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
    - name: Name the cache
      id: cache
      shell: bash
      run: |
        pins=$(find "$GITHUB_ACTION_PATH/src/reconverge/programs" -type f -not -name '*.pyc' | sort | xargs cat | cksum)
        echo "pins=${pins%% *}" >> "$GITHUB_OUTPUT"
    - uses: actions/cache@v4
      with:
        path: ~/.cache/reconverge
        key: reconverge-${{ runner.os }}-${{ runner.arch }}-${{ steps.cache.outputs.pins }}-${{ hashFiles('**/target.yaml') }}
        restore-keys: reconverge-${{ runner.os }}-${{ runner.arch }}-
    - name: Run the trials
      shell: bash
      env:
        TARGET: ${{ inputs.target }}
        ARGUMENTS: ${{ inputs.arguments }}
      # A failed or inconclusive trial is for the gate to judge. Bad input ends the job here.
      run: |
        words=()
        while IFS= read -r -d '' word; do words+=("$word"); done < <(xargs -r printf '%s\0' <<< "$ARGUMENTS")
        wait $!
        code=0
        "$RUNNER_TEMP/reconverge/bin/reconverge" check "$TARGET" --out "$RUNNER_TEMP/reconverge-run" "${words[@]}" || code=$?
        test "$code" != 2
    - name: Make the report
      id: report
      shell: bash
      run: |
        "$RUNNER_TEMP/reconverge/bin/reconverge" report "$RUNNER_TEMP/reconverge-run"
        echo "folder=$RUNNER_TEMP/reconverge-run/report" >> "$GITHUB_OUTPUT"
    - uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.report.outputs.folder }}
        include-hidden-files: true
    - name: Gate
      shell: bash
      env:
        POLICY: ${{ inputs.policy }}
        BASELINE: ${{ inputs.baseline }}
      run: |
        "$RUNNER_TEMP/reconverge/bin/reconverge" gate "$RUNNER_TEMP/reconverge-run" \
          ${POLICY:+--policy "$POLICY"} ${BASELINE:+--baseline "$BASELINE"}
