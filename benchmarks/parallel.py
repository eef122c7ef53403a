"""What `-n auto` gains over `-n 0`."""

import shutil
import sys
import tempfile
from pathlib import Path

from reconverge.reports import summary

import rig

_GOALS = {"smoke": 2, "nightly": 3}


def main() -> None:
    unsound = []
    for marker in sys.argv[1:] or _GOALS:
        scratch, seconds, before = Path(tempfile.mkdtemp()), {}, len(unsound)
        rig.suite("-m", marker, "--fetch-only", out=scratch / "fetch")
        for workers in ("auto", "0"):
            seconds[workers] = rig.suite("-m", marker, "-n", workers, out=scratch / workers)
            if (run := summary.read(scratch / workers)).exit_code:
                unsound.append(f"{scratch / workers}.log")
        together, alone = seconds.values()
        gain = alone / together
        rig.line(
            f"`{marker}` ({len(run.results)} trials) with `-n auto`, against `-n 0`",
            f"{gain:.1f} times faster ({together / 60:.1f} min, {alone / 60:.1f} min)",
            f"{_GOALS[marker]} times",
            met=gain >= _GOALS[marker],
        )
        if len(unsound) == before:
            shutil.rmtree(scratch)
    if unsound:
        raise SystemExit(f"a figure above is of a run that did not pass. See {', '.join(unsound)}")


if __name__ == "__main__":
    main()
