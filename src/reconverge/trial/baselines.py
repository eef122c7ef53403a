"""The runs of a workload with no fault. The workers of one run share them through its folder."""

import contextlib
import dataclasses
import hashlib
import itertools
import logging
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from reconverge.base import progress
from reconverge.base.errors import BadInputError, HarnessError
from reconverge.base.files import slug
from reconverge.history import store
from reconverge.history.history import History
from reconverge.history.records import Trouble
from reconverge.judge import verdict
from reconverge.reports.results import message
from reconverge.trial.case import Case

_log = logging.getLogger(__name__)

USUAL = 2
"""Two show what differs from run to run when nothing goes wrong."""
TO_DERIVE_FROM = 3
"""Plans are aimed only at what all of these do, and far more trials are compared with them."""
# More are taken while a difference may be chance. If a value is a coin toss, the odds that all 8
# baselines agree and the trial differs are 1 in 256.
_MOST = 8


class BrokenBaselineError(HarnessError):
    """The harness was sound, and a baseline did not pass."""


class Baselines:
    def __init__(self, run: Path, record: Callable[[Case, Path], History], count: int) -> None:
        """`record` runs a case, saves it in a folder, and returns its history."""
        self._root = run / "baselines"
        self._record = record
        self._count = count
        self._taken: dict[Path, tuple[History, Exception | None]] = {}

    def forget(self) -> None:
        """For when their folders have been removed."""
        self._taken.clear()

    def of(self, case: Case) -> dict[Path, History]:
        """By folder. Raises if one of them cannot serve."""
        folders = self._folders(case)[: self._count]
        taken = dict(self._take_all(case, folders))
        return {folder: taken[folder] for folder in folders}

    def extra(self, case: Case) -> Iterator[tuple[Path, History]]:
        """More of them, one at a time, until one cannot be had."""
        with contextlib.suppress(HarnessError, BadInputError, OSError):
            # The first ones have shown how long after its steps the target still writes.
            first = self.of(case).values()
            late = [w.t - b.rest_began for b in first for w in b.writes(after=b.rest_began)]
            short = dataclasses.replace(case, watch_for=2 * max(late, default=0.0))
            folders = self._folders(case)[self._count :]
            if folders and not folders[0].exists():
                progress.say(f"{case.subject}: more baselines, to tell chance from a bug")
            yield from self._take_all(short, folders)

    def controls(self, case: Case) -> dict[Path, History]:
        """Like `of`, for a case with its own steps. If they do not work without faults, none."""
        try:
            return self.of(case)
        except (HarnessError, BadInputError):
            _log.info("the control of %r cannot serve", case, exc_info=True)
            return {}

    def every(self, case: Case) -> list[History]:
        """With the extra ones, if they have all been run. Otherwise none."""
        folders = self._folders(case)
        with contextlib.suppress(HarnessError, BadInputError, OSError):
            if all((folder / store.FILE).exists() for folder in folders):
                return [self._take(case, folder, 0) for folder in folders]
        return []

    def _take_all(self, case: Case, folders: list[Path]) -> Iterator[tuple[Path, History]]:
        """First those that are done or that no other worker has begun, and then the rest."""
        left = list(folders)
        for patience in (0, -1):
            for folder in list(left):
                with contextlib.suppress(Timeout):
                    history = self._take(case, folder, patience)
                    left.remove(folder)
                    yield folder, history

    def _folders(self, case: Case) -> list[Path]:
        self._root.mkdir(parents=True, exist_ok=True)
        name = slug(f"{case.target.key(case.version)}-{case.version}-{case.workload}")
        if case.plan.last_step:
            name += f"-to-step-{case.plan.last_step}"
        if case.own_steps:
            work = repr((case.own_steps, case.without_faults().plan.faults)).encode()
            name += f"-control-{hashlib.sha256(work).hexdigest()[:8]}"
        return [self._root / f"{name}-{number + 1}" for number in range(_MOST)]

    def _take(self, case: Case, folder: Path, patience: float) -> History:
        if folder not in self._taken:
            with FileLock(f"{folder}.lock", timeout=patience):
                path = folder / store.FILE
                _log.info(
                    "%s the baseline %s", "reading" if path.exists() else "running", folder.name
                )
                is_new = not path.exists()
                history = self._record(case, folder) if is_new else store.read(path)
            is_the_workload = not (case.own_steps or case.plan.last_step)
            if is_new and folder == self._folders(case)[0] and is_the_workload:
                _introduce(case, history, folder)
            self._taken[folder] = history, _flaw(history, folder, case)
        history, error = self._taken[folder]
        if error:
            raise error
        return history


def _introduce(case: Case, baseline: History, folder: Path) -> None:
    for _, end in itertools.islice(baseline.settled(), 1):
        progress.say(f"{case.subject}, with no fault: {message.of_work(baseline.up_to(end.t))}")
    if warning := message.of_repeated_error(baseline, folder):
        progress.say(f"{case.subject}, with no fault: {warning}")
    if warning := message.of_late_work(baseline):
        progress.say(f"{case.subject}, with no fault: {warning}")
    spec = case.target.spec
    if not spec.services and any(
        component.network == "host" for component in spec.components.values()
    ):
        progress.say(
            f"{case.subject}: what it does outside the cluster is not observed, so a pass says "
            "nothing of that. Name what it calls under `services`."
        )


def _flaw(baseline: History, folder: Path, case: Case) -> Exception | None:
    if mistakes := [trouble for trouble in baseline.of(Trouble) if trouble.bad_input]:
        return BadInputError(mistakes[0].message)
    if not (flaw := verdict.flaw_of(baseline, case.target.bugs)):
        return None
    is_troubled = baseline.of(Trouble) or baseline.afterwards(Trouble)
    kind = HarnessError if is_troubled else BrokenBaselineError
    return kind(message.of_baseline(baseline, flaw, folder))


def keep_the_sound(run: Path, case: Case) -> bool:
    """Remove a run's baselines that cannot serve. Return whether any is left."""
    is_any_left = False
    for folder in run.glob("baselines/*/"):
        try:
            is_sound = not _flaw(store.read(folder / store.FILE), folder, case)
        except BadInputError:
            is_sound = False
        if not is_sound:
            shutil.rmtree(folder)
        is_any_left |= is_sound
    return is_any_left
