"""How much of a trial is the harness's own. Run it with `make bench`."""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

from reconverge.clusters.choice import Choice
from reconverge.targets import target as targets
from reconverge.trial.case import Case
from reconverge.trial.result import Result
from reconverge.trial.runner import Runner


def measure(runner: Runner, case: Case, *, fresh: bool) -> tuple[float, Result]:
    """The seconds that a trial spends outside the target's start, its steps and its rest."""
    began = time.monotonic()
    if fresh:
        runner.close()
    result = runner.run(case)
    if not isinstance(result, Result) or result.verdict != "passed":
        raise SystemExit(f"the trial did not pass: {result}")
    theirs = sum(result.timings[part] for part in ("start", "work", "rest"))
    return time.monotonic() - began - theirs, result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cluster", default="embedded")
    parser.add_argument("--target", default="knative-serving")
    parser.add_argument("--trials", type=int, default=5)
    given = parser.parse_args()
    target = targets.load(given.target)
    workload = next(iter(target.spec.workloads))
    case = Case(target, target.default_version, workload, target.plan("write-conflict"))
    clusters = Choice(given.cluster, os.environ.get("RECONVERGE_KIND_IMAGE"))
    with tempfile.TemporaryDirectory() as run, Runner(Path(run), clusters) as runner:
        measure(runner, case, fresh=False)  # with the baselines
        medians = {}
        for label, fresh in (("a running cluster", False), ("a cluster made for it", True)):
            trials = [measure(runner, case, fresh=fresh) for _ in range(given.trials)]
            medians[fresh] = statistics.median(own for own, _ in trials)
            whole = statistics.median(result.seconds for _, result in trials)
            print(f"set-up and clean-up on {label}: {medians[fresh]:.2f} s (trial: {whole:.1f} s)")
        print(f"ratio: {medians[False] / medians[True]:.3f}, from medians of {given.trials}")


if __name__ == "__main__":
    main()
