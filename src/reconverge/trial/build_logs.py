"""Keep the whole log of a build that failed in the run's folder, without its secrets."""

import contextlib
from pathlib import Path

from reconverge.base.files import shown, write_whole
from reconverge.programs.job import FailedError
from reconverge.reports.results.folder import BUILD_LOGS
from reconverge.targets import users_things
from reconverge.targets.target import Target


def kept(error: FailedError, target: Target, run: Path) -> FailedError:
    """The same error, without secrets, and with the place of its log."""
    secrets, path = users_things.secrets_of_a_build(target), run / BUILD_LOGS / error.log.name
    where = ""
    with contextlib.suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        write_whole(path, secrets.scrub(error.log.read_text(encoding="utf-8", errors="replace")))
        where = f"\nThe whole log is {shown(path)}"
    return type(error)(secrets.scrub(str(error)) + where, path)
