"""Go, whose instrumented builds keep their own counters saved."""

import contextlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from reconverge.base import command
from reconverge.base.errors import HarnessError
from reconverge.programs import instrumentation, pinned
from reconverge.reports.coverage.measured import Block, SourceFile
from reconverge.targets.release import Release
from reconverge.trial.counters.language import NotMeasuredError, ProcessStart, Reading


def prepare(release: Release) -> None:
    pinned.covdata()
    pinned.branch_finder()


@contextlib.contextmanager
def counting(start: ProcessStart, release: Release) -> Iterator[dict[str, str]]:
    """A folder that the user has named stays."""
    is_taken = instrumentation.COUNTERS in start.variables
    yield {} if is_taken else {instrumentation.COUNTERS: str(start.folder)}


def read(folder: Path, release: Release) -> Reading | None:
    if not any(folder.glob("*/covcounters.*")):
        return None
    counts = _counts(folder, release)
    ran = {block for block, count in counts.items() if count != "0"}
    return Reading(ran, lambda: _files(counts, folder, release))


def _counts(folder: Path, release: Release) -> dict[str, str]:
    """How often each block ran, by `file:block`."""
    processes = ",".join(sorted({path.parent.name for path in folder.glob("*/covcounters.*")}))
    argv: list[str | Path] = [pinned.covdata(), "textfmt", f"-i={processes}", "-o=profile"]
    command.output(argv, HarnessError, cwd=folder)
    profile = (folder / "profile").read_text(encoding="utf-8")
    # After `go build main.go`, the profile names that file by its place.
    for module, source in release.go_modules.items():
        profile = profile.replace(f"\n{source}/", f"\n{module}/")
    return dict(line.rsplit(" ", 1) for line in profile.splitlines()[1:])


def _files(counts: dict[str, str], scratch: Path, release: Release) -> dict[str, SourceFile]:
    blocks: dict[str, list[Block]] = defaultdict(list)
    for place in counts:
        name, _, numbers = place.rpartition(":")
        blocks[name].append(Block(*map(int, re.findall(r"\d+", numbers))))
    places = {name: found for name in blocks if (found := _find(name, release))}
    if not places:
        raise NotMeasuredError("the source of its Go module was not found")
    listing = scratch / "listing"
    listing.write_text("\n".join(str(file) for _, file in places.values()), encoding="utf-8")
    branches = json.loads(command.output([pinned.branch_finder(), listing], HarnessError))
    return {
        path: SourceFile(
            profile_name=name,
            blocks=sorted(blocks[name]),
            branches=branches[str(file)],
            text=file.read_text(encoding="utf-8") if branches[str(file)] else "",
        )
        for name, (path, file) in sorted(places.items())
        if str(file) in branches
    }


def _find(name: str, release: Release) -> tuple[str, Path] | None:
    """The path within its module of a file that a profile names, and where the file is."""
    for module, folder in release.go_modules.items():
        path = name.removeprefix(f"{module}/")
        if path != name and (folder / path).is_file():
            return path, folder / path
    return None
