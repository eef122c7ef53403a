"""What `-n auto` gains over `-n 0`."""

import argparse
import shutil
import tempfile
from pathlib import Path

from reconverge.results import summary

import rig

_GOALS = {"smoke": 2, "nightly": 3}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=_GOALS)
    parser.add_argument("--shard", help="a part of `nightly`, such as 2/3: all of it is slow")
    given, unsound = parser.parse_args(), []
    for marker in [given.only] if given.only else _GOALS:
        part = ["--shard", given.shard] if given.shard and marker == "nightly" else []
        picked = ["-m", marker, *part]
        scratch, seconds, before = Path(tempfile.mkdtemp()), {}, len(unsound)
        rig.suite(*picked, "--fetch-only", out=scratch / "fetch")
        for workers in ("auto", "0"):
            seconds[workers] = rig.suite(*picked, "-n", workers, out=scratch / workers)
            if (run := summary.read(scratch / workers)).exit_code:
                unsound.append(f"{scratch / workers}.log")
        together, alone = seconds.values()
        gain = alone / together
        rig.line(
            f"`{' '.join(picked[1:])}` ({len(run.results)} trials) with `-n auto`, against `-n 0`",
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
