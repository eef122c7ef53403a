"""A contract of the user's in Python.

Its code comes only from a target file that the user names. A history holds just its name, so
opening a saved run runs nothing.
"""

import functools
import runpy
import traceback
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from pydantic import Field

from reconverge.base.files import shown
from reconverge.base.printable import plain
from reconverge.history.history import History
from reconverge.judge.contracts import view
from reconverge.judge.contracts.outcome import ContractViolation, ObjectRef, Outcome, shown_at
from reconverge.judge.contracts.users_own import UsersContract

Code = Callable[[view.HistoryView], Iterable[view.Violation]]
_CODE: dict[tuple[str, str], tuple[Path, Code]] = {}
"""By target, and by what its file has under `python`."""


class Function(UsersContract):
    python: str = Field(pattern=r"^.+\.py:\w+$")
    """FILE.py:FUNCTION, beside the target file."""

    def judge(self, history: History, baselines: Sequence[History]) -> Outcome:
        if (history.header.target, self.python) not in _CODE:
            return Outcome.unknown(f"its code, {self.python}, is not in a saved run. Add --target.")
        path, code = _CODE[history.header.target, self.python]
        try:
            found = code(view.HistoryView(history))
            listed = list(found) if isinstance(found, Iterable) else [found]
        except (Exception, SystemExit) as error:
            return self._mistaken(_said(error), _place_of(error, path))
        if wrong := [
            violation for violation in listed if not isinstance(violation, view.Violation)
        ]:
            said = (
                f"{self.python} gave {plain(repr(wrong[0]))}. Yield Violations, or return a list."
            )
            return self._mistaken(said)
        return Outcome.of(self._violation(history, violation) for violation in listed)

    def _violation(self, history: History, found: view.Violation) -> ContractViolation:
        at, subject = found.at, ObjectRef()
        if isinstance(at, view.ObjectChange):
            meta = at.object["metadata"]
            subject = ObjectRef(at.resource, meta.get("namespace", ""), meta["name"], meta["uid"])
        elif at:
            subject = ObjectRef(at.resource, at.namespace, at.name)
        time = at.time + history.work_began if at else None
        shown_first = () if time is None else (shown_at(history, time, str(subject)),)
        said = plain(found.message)
        return ContractViolation(
            self.name, "{actual}", subject, actual=said, time=time, evidence=shown_first
        )


def load(target: str, folder: Path, reference: str) -> None:
    """Have the trials of a target use a function. Raises ValueError, with the file and line."""
    name, _, function = reference.rpartition(":")
    path = folder / name
    try:
        code = _run(path, path.stat().st_mtime_ns).get(function)
    except (Exception, SystemExit) as error:
        raise ValueError(f"{_place_of(error, path)}: {_said(error)}") from None
    if not callable(code):
        raise ValueError(f"{shown(path)} has no function {function!r}. Correct its name.")
    _CODE[target, reference] = path, code


@functools.cache
def _run(path: Path, modified: int) -> dict[str, object]:
    return runpy.run_path(str(path))


def _said(error: BaseException) -> str:
    return plain(f"{type(error).__name__}: {getattr(error, 'msg', None) or error}")


def _place_of(error: BaseException, path: Path) -> str:
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
    line = error.lineno if isinstance(error, SyntaxError) else next(reversed(lines), None)
    return f"{shown(path)}:{line}" if line else shown(path)
