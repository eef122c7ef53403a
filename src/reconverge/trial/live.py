"""Tell a person at a terminal which trials run, and which step each is waiting at."""

import threading

from reconverge.base import progress
from reconverge.base.printable import plain
from reconverge.history.records import Header, Phase, Record, Step, StepEnd

# A step or a phase is told of once it has lasted this long.
_NOTICEABLE = 3.0
_PHASES = {"start": "starting the target", "rest": "watching the target come to rest"}


class LiveProgress:
    """A listener to one trial's history."""

    def __init__(self, *, is_baseline: bool) -> None:
        self._is_baseline = is_baseline
        self._title = ""
        self._timer: threading.Timer | None = None

    def __call__(self, record: Record) -> None:
        if isinstance(record, Header):
            plan = "as a baseline" if self._is_baseline else f"under {record.plan}"
            self._title = plain(f"{record.target} {record.version}, {record.workload} {plan}")
            progress.say(f"running {self._title}")
        elif isinstance(record, Step):
            self._tell_soon(plain(f"at step {record.number}, {record.text}", 100))
        elif isinstance(record, Phase | StepEnd):
            self._tell_soon(_PHASES.get(record.name, "") if isinstance(record, Phase) else "")

    def _tell_soon(self, text: str) -> None:
        if self._timer:
            self._timer.cancel()
        if text:
            self._timer = threading.Timer(_NOTICEABLE, progress.say, [f"  {self._title}: {text}"])
            self._timer.daemon = True
            self._timer.start()
