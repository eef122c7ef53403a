"""Repeat the smoke and regression trials, half of them with every core busy, and count verdicts.

Each of these trials has one right verdict, and any other is reported as `failed`: a known bug that
does not show under its own plan, as well as a break on a version that is free of it.
"""

import argparse
import contextlib
import math
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

from reconverge.clusters.choice import ClusterChoice
from reconverge.results import summary

import rig

_SELECTION = ("-m", "smoke or regression")
_WORKERS = min(3 * (os.cpu_count() or 1), ClusterChoice().room())
# It ends when its parent does, however that ends.
_SPIN = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: pass"


def half(run: Path, repeat: int, workers: str, *, busy: bool) -> Counter[str]:
    with contextlib.ExitStack() as stack:
        for _ in range((os.cpu_count() or 1) * busy):
            argv = [sys.executable, "-c", _SPIN]
            stack.callback(stack.enter_context(subprocess.Popen(argv, start_new_session=True)).kill)
        seconds = rig.suite(*_SELECTION, f"--repeat={repeat}", f"-n{workers}", out=run)
    found = summary.read(run)
    if not found.finished:
        raise SystemExit(f"the run did not finish. See {run}.log")
    counts = Counter(result.verdict for result in found.results)
    print(f"{run.name}: {dict(sorted(counts.items()))} in {seconds / 60:.0f} min", flush=True)
    for result in found.results:
        if result.verdict in ("failed", "inconclusive"):
            print(f"  {result.title}: {result.message.splitlines()[0]}")
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000, help="at least so many in all")
    parser.add_argument("-n", default=str(_WORKERS), help="the default is more than `auto` takes")
    parser.add_argument("--out", type=Path, default=Path("reports/soak"))
    given = parser.parse_args()
    rig.suite(*_SELECTION, "--fetch-only", out=given.out / "fetch")
    rig.suite(*_SELECTION, "--collect-only", "-q", out=given.out / "list")
    repeat = math.ceil(given.trials / 2 / (given.out / "list.log").read_text().count("::"))
    counts = half(given.out / "busy", repeat, given.n, busy=True)
    counts += half(given.out / "idle", repeat, given.n, busy=False)
    wrong, doubtful, total = counts["failed"], counts["inconclusive"], counts.total()
    print(f"{total} trials: {wrong} wrong (goal 0), {doubtful} inconclusive (goal 1%)")
    return int(bool(wrong) or doubtful > total / 100)


if __name__ == "__main__":
    sys.exit(main())
