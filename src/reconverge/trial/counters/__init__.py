"""Have a target's processes count what they run, and turn that into the run's coverage.

A failure here never changes a verdict.
"""

import contextlib
import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from reconverge.base import progress, saved
from reconverge.base.errors import BadInputError, HarnessError, explain
from reconverge.history.recorder import Recorder
from reconverge.history.records import ErrorBranches, Request
from reconverge.reports import source_line
from reconverge.reports.coverage import files
from reconverge.reports.coverage.measured import Measured, Seen
from reconverge.targets.release import Release
from reconverge.trial.counters import go, java, python, rust
from reconverge.trial.counters.language import Language, NotMeasuredError, ProcessStart

_log = logging.getLogger(__name__)

_LANGUAGES: dict[str, Language] = {"Go": go, "Python": python, "Java": java, "Rust": rust}


def with_their_readers(release: Release) -> Release:
    """Get the programs that coverage needs. If they cannot be had, the release has none."""
    if not release.own or not release.own.language:
        return release
    try:
        _LANGUAGES[release.own.language].prepare(release)
    except (HarnessError, BadInputError, OSError) as error:
        _say_that_there_is_none(release, explain(error))
        return replace(release, own=replace(release.own, language=None, go_modules={}))
    return release


@contextlib.contextmanager
def counting(start: ProcessStart, release: Release) -> Iterator[dict[str, str]]:
    """The variables to add for a process, which is to end within the block."""
    with contextlib.ExitStack() as stack:
        added: dict[str, str] = {}
        if release.own:
            # A helper in Go is built with counters too, whatever the operator's language.
            for name in dict.fromkeys(("Go", release.own.language or "Go")):
                try:
                    start.folder.mkdir(parents=True, exist_ok=True)
                    added |= stack.enter_context(_LANGUAGES[name].counting(start, release))
                except (NotMeasuredError, HarnessError, OSError) as error:
                    _say_that_there_is_none(release, str(error))
        yield added


def keep(folder: Path, history: Recorder, release: Release) -> int:
    """`folder` has a folder for each start of a process. Return how many blocks ran, if known."""
    if not release.own or not (language := release.own.language):
        return 0
    try:
        if not (reading := _LANGUAGES[language].read(folder, release)):
            return 0
        header, requests = history.header, (*history.of(Request), *history.afterwards(Request))
        stacks = {request.sites for request in requests if request.sites}
        seen = Seen(ran=dict.fromkeys(sorted(reading.ran), header.plan), stacks=stacks)

        def source() -> Measured:
            return Measured(
                target=header.target,
                version=header.version,
                code=header.code,
                language=language,
                files=reading.files(),
            )

        source_file = files.note(release.output, seen, source, reading.extent)
        if refused := list(source_line.never_retried(history)):
            measured = saved.read(source_file, Measured).model_copy(update={"seen": seen})
            sites = {site for write in refused for site in write.sites or ()}
            history.note(ErrorBranches(ran=measured.branches_after(sorted(sites))))
    except NotMeasuredError as reason:
        _say_that_there_is_none(release, str(reason))
    except Exception as error:  # A killed process may leave anything in its files.
        _log.exception("the counters could not be read")
        progress.say(f"a trial is missing from the coverage: {explain(error)}")
    else:
        return len(reading.ran)
    return 0


def _say_that_there_is_none(release: Release, reason: str) -> None:
    """Once in a run, whichever worker learns of it."""
    with contextlib.suppress(OSError):
        release.output.parent.mkdir(parents=True, exist_ok=True)
        Path(f"{release.output}.unmeasured").touch(exist_ok=False)
        progress.say(f"there is no coverage of {release.target.name} {release.version}: {reason}")
