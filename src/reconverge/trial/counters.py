"""Turn the coverage counters that a trial's Go processes left into what ran of the target."""

import json
import logging
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from reconverge.base import command, progress
from reconverge.base.errors import BadInputError, HarnessError, explain
from reconverge.history.history import History
from reconverge.history.records import Request
from reconverge.programs import pinned
from reconverge.reports.coverage import files
from reconverge.reports.coverage.measured import Block, Measured, Seen, SourceFile
from reconverge.targets.release import Release

_log = logging.getLogger(__name__)


def with_their_readers(release: Release) -> Release:
    """Get the programs that read counters. If they cannot be had, the release has no coverage."""
    if not release.own or not release.go_modules:
        return release
    try:
        pinned.covdata()
        pinned.branch_finder()
    except (HarnessError, BadInputError) as error:
        progress.say(f"there is no coverage: {error}")
        return replace(release, own=replace(release.own, go_modules={}))
    return release


def keep(folder: Path, history: History, release: Release) -> None:
    """`folder` has a folder for each process. A failure here leaves the verdict as it is."""
    if not release.go_modules or not any(folder.glob("*/covcounters.*")):
        return
    try:
        counts = _counts(folder, release)
        ran = {block: history.header.plan for block, count in counts.items() if count != "0"}
        requests = (*history.of(Request), *history.afterwards(Request))
        seen = Seen(ran=ran, stacks={request.sites for request in requests if request.sites})
        files.note(release.output, seen, lambda: _source(counts, folder, history, release))
    except (HarnessError, OSError) as error:
        _log.exception("the counters could not be read")
        progress.say(f"a trial is missing from the coverage: {explain(error)}")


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


def _source(counts: dict[str, str], scratch: Path, history: History, release: Release) -> Measured:
    blocks: dict[str, list[Block]] = defaultdict(list)
    for place in counts:
        name, _, numbers = place.rpartition(":")
        blocks[name].append(Block(*map(int, re.findall(r"\d+", numbers))))
    places = {name: found for name in blocks if (found := _find(name, release))}
    listing = scratch / "listing"
    listing.write_text("\n".join(str(file) for _, file in places.values()), encoding="utf-8")
    branches = json.loads(command.output([pinned.branch_finder(), listing], HarnessError))
    sources = {
        path: SourceFile(
            profile_name=name,
            blocks=sorted(blocks[name]),
            branches=branches[str(file)],
            text=file.read_text(encoding="utf-8") if branches[str(file)] else "",
        )
        for name, (path, file) in sorted(places.items())
        if str(file) in branches
    }
    header = history.header
    return Measured(target=header.target, version=header.version, code=header.code, files=sources)


def _find(name: str, release: Release) -> tuple[str, Path] | None:
    """The path within its module of a file that a profile names, and where the file is."""
    for module, folder in release.go_modules.items():
        path = name.removeprefix(f"{module}/")
        if path != name and (folder / path).is_file():
            return path, folder / path
    return None
