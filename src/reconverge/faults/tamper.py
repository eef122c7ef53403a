"""More of the `drift` family: learn whether the target restores a child, and what that takes."""

import asyncio
from collections.abc import Iterator
from typing import Any

from pydantic import Field, field_validator

from reconverge.base.durations import Duration
from reconverge.faults.fault import Fault
from reconverge.faults.given import FaultRun
from reconverge.faults.refusal import QUIET
from reconverge.faults.rules import Start
from reconverge.faults.undone import spelt
from reconverge.history.history import History
from reconverge.history.records import Change
from reconverge.workload.steps import one_object


class Tamper(Fault):
    """Deletes or edits one object that the target created. The contract `restores` judges it.

    If the object is not restored at once, the target is restarted. If that restores the object,
    it is deleted or edited once more, and this time the target gets until its deadline.
    """

    inject = "tamper"
    family = "drift"
    effect = "tampers"
    acts_once = True
    start: Start = Start(done=True)
    subject: str = Field(alias="object")
    """As resource/name. In the name, `*` is any text."""
    changes: dict[str, Any] | None = Field(None, alias="with", min_length=1)
    """A merge patch. Without one, the object is deleted."""

    quiet: Duration = QUIET
    """For how long the target must be at rest beforehand."""

    _check = field_validator("subject")(one_object)

    def describe(self) -> str:
        resource, _, name = self.subject.partition("/")
        what = f"edited to {', '.join(spelt(self.changes))}" if self.changes else "deleted"
        return f"{resource.partition('.')[0]}/{name} {what}"

    def would_touch(self, baseline: History) -> Iterator[Change]:
        return baseline.children_named(self.subject)

    async def begin(self, run: FaultRun) -> None:
        await asyncio.to_thread(run.actions.tamper, self.subject, self.changes, self.quiet, run)
