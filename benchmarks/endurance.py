"""Whether a cluster wears: the 200th trial on it, against the 20th."""

import os
import sys
from collections import Counter
from pathlib import Path
from statistics import median

import rig

_EARLY, _TRIALS, _AVERAGED = 20, 200, 5


def megabytes(process: int) -> Counter[str]:
    """The private memory of a process and all that it started, by program. Linux only."""
    home = Path(f"/proc/{process}")
    own = int((home / "smaps_rollup").read_text().partition("Pss_Anon:")[2].split()[0]) / 1024
    children = (
        word for listing in home.glob("task/*/children") for word in listing.read_text().split()
    )
    name = (home / "comm").read_text().strip()
    return sum(map(megabytes, map(int, children)), Counter({name: own}))


def main() -> None:
    case = rig.case("revision-controller", "write-conflict")
    with rig.runner() as runner:
        runner.baselines.of(case)
        seen = []
        for _ in range(_TRIALS):
            rig.timed(runner, case)
            seen.append(megabytes(os.getpid()))
    ends = seen[:_EARLY][-_AVERAGED:], seen[-_AVERAGED:]
    for name in seen[-1]:
        early, late = (median(memory[name] for memory in end) for end in ends)
        print(f"{name}: {early:.0f} MB, then {late:.0f} MB", file=sys.stderr)
    first, last = (median(memory.total() for memory in end) for end in ends)
    rig.line(
        f"Memory at the {_TRIALS}th trial on one cluster, against the {_EARLY}th",
        f"{last / first - 1:+.0%} ({last:.0f} MB)",
        "within 10%",
        met=last <= 1.1 * first,
    )


if __name__ == "__main__":
    main()
