"""How many plans `explore` runs in a minute, against the first release. `make bench-search`.

Both get the same budget, one after the other. The time counts from the first baseline on.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import rig

TARGETS = {"knative-serving": "v0.44.0", "olm": "v0.24.0"}
GOAL = 10


def rates(program: Path, target: str, budget: str, out: Path) -> tuple[float, float]:
    """The plans a minute that trials decided, and those that were implied."""
    words = [target, f"--version={TARGETS[target]}", f"--budget={budget}", f"--out={out}"]
    with Path(f"{out}.log").open("w") as log:
        subprocess.run([program, "explore", *words], stdout=log, stderr=log, check=False)
    saved = json.loads((out / "explore.json").read_text())
    if saved["stopped"]:
        raise SystemExit(f"the search stopped: {saved['stopped']}")
    counts, minutes = saved["coverage"].values(), saved["seconds"] / 60
    tried = sum(each["tried"] - each["proved_nothing"] for each in counts)
    return tried / minutes, sum(each.get("implied", 0) for each in counts) / minutes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"by default, {' and '.join(TARGETS)}")
    parser.add_argument("--budget", default="10m")
    parser.add_argument("--out", type=Path, default=Path("reports/search-speed"))
    given = parser.parse_args()
    out = given.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    old, new = rig.first_release(), Path(sys.executable).with_name("reconverge")
    for target in given.targets or TARGETS:
        then, _ = rates(old, target, given.budget, out / f"{target}-then")
        tried, implied = rates(new, target, given.budget, out / f"{target}-now")
        ratio = tried / then
        rig.line(
            f"Plans run a minute on {target}, against {rig.FIRST_RELEASE}",
            f"{ratio:.1f} times ({tried:.0f} against {then:.0f}), and {implied:.0f} implied",
            f"{GOAL} times",
            met=ratio >= GOAL,
        )


if __name__ == "__main__":
    main()
