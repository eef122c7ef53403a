"""More of the `user` family: a user who changes an object, and then undoes the change.

The object ends as the workload alone leaves it, so the rest must end as in the baseline.
"""

import asyncio
import json
from collections.abc import Iterator
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from reconverge.base.documents import mistake
from reconverge.faults.fault import Fault
from reconverge.faults.given import FaultRun
from reconverge.faults.rules import Start
from reconverge.history.history import History
from reconverge.history.records import Step
from reconverge.workload.steps import one_object


class OnOneObject(Fault):
    """Acts once, between steps, on an object of the workload's."""

    family = "user"
    acts_once = True
    start: Start = Start(done=True)
    subject: str = Field(alias="object")
    """One that the workload applies, as resource/name."""

    _check = field_validator("subject")(one_object)

    @property
    def shown(self) -> str:
        resource, _, name = self.subject.partition("/")
        return f"{resource.partition('.')[0]}/{name}"

    def would_touch(self, baseline: History) -> Iterator[Step]:
        name = self.subject.partition("/")[2].replace("{namespace}", baseline.header.namespace)
        applying = (step for step in baseline.of(Step) if step.action == "apply")
        return (step for step in applying if name in (identity[2] for identity in step.objects))

    @model_validator(mode="after")
    def _starts_between_steps(self) -> Self:
        if not (self.start.done or self.start.step or self.start.change):
            raise mistake("it comes between steps. Write `done`, or {step: N}", at=("start",))
        return self


class Undone(OnOneObject):
    """The workload's objects end as they were."""

    effect = "undoes"


class Revert(Undone):
    """Edits an object, lets the target come to rest, and takes the edit back.

    If it starts at the step that creates the object, the object is created with the edit.
    """

    inject = "revert"
    changes: dict[str, Any] = Field(alias="with", min_length=1)
    """A merge patch."""

    def describe(self) -> str:
        when = "" if self.start.done else f", ahead of step {self.start.step or self.start.change}"
        return f"{self.shown} with {', '.join(spelt(self.changes))} for a while{when}"

    async def begin(self, run: FaultRun) -> None:
        run.record_hit()
        await asyncio.to_thread(run.actions.edit_and_revert, self.subject, self.changes)


class Recreate(Undone):
    """Deletes an object, lets the target come to rest, and creates it as the user last had it."""

    inject = "recreate"
    orphan: bool = False
    """Whether its children stay, for the target to find again."""

    def describe(self) -> str:
        return f"{self.shown} deleted{' without its children' * self.orphan} and created again"

    async def begin(self, run: FaultRun) -> None:
        run.record_hit()
        await asyncio.to_thread(run.actions.recreate, self.subject, orphan=self.orphan)


def spelt(patch: dict[str, Any], path: str = "") -> Iterator[str]:
    """Each field of a merge patch, for a message."""
    for key, value in patch.items():
        if isinstance(value, dict) and value:
            yield from spelt(value, f"{path}.{key}")
        elif path in (".data", ".stringData"):
            yield f"another {path}.{key}"  # It may be a Secret's.
        else:
            yield f"no {path}.{key}" if value is None else f"{path}.{key}={json.dumps(value)}"
