"""A program that ends other programs, with all that they started, once its own input ends.

Each line of input is a word and a process id: `watch`, `forget` or `end`. Its input ends however
its owner does, even by `kill -9`.
"""

import contextlib
import os
import select
import sys

import psutil

_LOOK_EVERY = 0.5
_PATIENCE = 2.0

Family = set[psutil.Process]


def _add_descendants(family: Family) -> None:
    """They are remembered, since one that outlives its parent can no longer be traced."""
    found: Family = set()
    for member in sorted(family, key=lambda process: process.pid):
        if not member.is_running():
            family.discard(member)
        elif member not in found:
            with contextlib.suppress(psutil.Error):
                found.update(member.children(recursive=True))
    family |= found


def _end(family: Family) -> None:
    _add_descendants(family)
    for member in family:
        with contextlib.suppress(psutil.Error):
            member.terminate()
    for member in psutil.wait_procs(family, _PATIENCE)[1]:
        with contextlib.suppress(psutil.Error):
            member.kill()


def main() -> None:
    families: dict[int, Family] = {}
    # It is unbuffered, so that `select` knows of every line that is waiting.
    with os.fdopen(sys.stdin.fileno(), "rb", buffering=0) as orders:
        while True:
            for family in families.values():
                _add_descendants(family)
            if not select.select([orders], [], [], _LOOK_EVERY if families else None)[0]:
                continue
            if not (line := orders.readline()):
                break
            order, pid = line.split()[0], int(line.split()[1])
            if order == b"watch":
                with contextlib.suppress(psutil.Error):
                    families[pid] = {psutil.Process(pid)}
            elif order == b"end":
                _end(families.pop(pid, set()))
            else:
                families.pop(pid, None)
    _end(set().union(*families.values()))


if __name__ == "__main__":
    main()
