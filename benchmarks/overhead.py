"""How much of a trial is the harness's own. It needs kind, unless its arguments name targets."""

import sys
from statistics import median

from reconverge.contracts.converges import Converges
from reconverge.history import store
from reconverge.targets.target import bundled_names
from reconverge.trial.case import Case
from reconverge.trial.runner import Runner

import rig

_PLAN = "watch-cut"
_ON_KIND = "knative-serving"
_TRIALS = 3


def measure(runner: Runner, case: Case, *, fresh: bool = False) -> tuple[float, float, float]:
    """Medians: the harness's seconds, the whole trial's, and those that it has to wait."""
    runner.baselines.of(case)
    found = []
    for _ in range(_TRIALS):
        if fresh:
            runner.close()
        seconds, result = rig.timed(runner, case)
        spans = [f.span for f in store.read(runner.folder / result.folder / store.FILE).firings()]
        waiting = sum((ended or began) - began for began, ended in spans) + Converges().stays
        theirs = sum(result.timings[part] for part in ("start", "work", "rest"))
        found.append((seconds - theirs, seconds, waiting))
    own, whole, waits = map(median, zip(*found, strict=True))
    return own, whole, waits


def main() -> None:
    with rig.runner() as runner:
        names = sys.argv[1:] or bundled_names()
        ours = {name: measure(runner, rig.case(name, _PLAN)) for name in names}
    shares = {name: own / (whole - waits) for name, (own, whole, waits) in ours.items()}
    rig.line(
        "The harness's share of a passing trial",
        ", ".join(
            f"{share:.0%} for {name}"
            for name, share in sorted(shares.items(), key=lambda each: -each[1])
        ),
        "under 25%",
        met=max(shares.values()) < 0.25,
    )
    if sys.argv[1:]:
        return
    with rig.runner("kind") as runner:
        theirs = measure(runner, rig.case(_ON_KIND, _PLAN), fresh=True)
    (own, whole, _), (own_on_kind, whole_on_kind, _) = ours[_ON_KIND], theirs
    rig.line(
        "Set-up and clean-up, against a kind cluster made for the trial",
        f"{own_on_kind / own:.0f} times faster ({own:.1f} s, {own_on_kind:.0f} s); "
        f"the whole trial {whole_on_kind / whole:.1f} times",
        "20 times",
        met=own_on_kind >= 20 * own,
    )


if __name__ == "__main__":
    main()
