"""The `user` family: a user who acts without waiting for the target."""

import asyncio
from collections.abc import Iterator
from typing import Any

from pydantic import Field, TypeAdapter, field_validator

from reconverge.faults.fault import Fault
from reconverge.faults.given import FaultRun
from reconverge.history.history import History
from reconverge.history.records import Step
from reconverge.workload.steps import Settle, Steps, Suite

# How long a request is held for the user's next step, which may itself be waiting for that request.
_HELD = 2.0


class UserSteps(Fault):
    """Steps that the workload lacks. A request that starts it is held until they are done."""

    inject = "user"
    effect = "adds"
    family = "user"
    acts_once = True
    do: Steps = Field(min_length=1)

    @field_validator("do", mode="before")
    @classmethod
    def _read_apart(cls, steps: Any) -> Any:
        """Their files are beside the target file, so they are not looked for beside the plan."""
        found = TypeAdapter(Steps).validate_python(steps, context={"folder": None})
        if any(isinstance(step, Settle | Suite) for step in found):
            raise ValueError("`settle` and `suite` belong in a workload. Use `wait` or `run`")
        return found

    def describe(self) -> str:
        return f"the user: {'; '.join(step.describe() for step in self.do)}"

    def would_touch(self, baseline: History) -> Iterator[Step]:
        return iter(baseline.of(Step))

    async def begin(self, run: FaultRun) -> None:
        run.record_hit()
        for step in self.do:
            await asyncio.to_thread(run.actions.do, step)


class Hurry(Fault):
    """The workload's next writes come at once: each wait that stands before one is skipped.

    It does the same work as the baseline, and so must end in the same way.
    """

    inject = "hurry"
    effect = "hurries"
    family = "user"
    if_created_again: bool = False
    """Applies only to a workload whose last write creates an object that it deleted earlier."""

    def describe(self) -> str:
        return "a user who does not wait"

    @property
    def needs(self) -> str:
        workload = "a workload that deletes an object and creates it again, and a wait to skip"
        return workload * self.if_created_again

    @property
    def ends_itself(self) -> bool:
        return True

    @property
    def bounded(self) -> bool:
        return not self.end.duration

    def would_touch(self, baseline: History) -> Iterator[Step]:
        writes = [step for step in baseline.of(Step) if not step.only_waits]
        deleted = {
            identity for step in writes if step.action == "delete" for identity in step.objects
        }
        last = (
            identity for step in writes[-1:] if step.action == "apply" for identity in step.objects
        )
        if self.if_created_again and deleted.isdisjoint(last):
            return iter(())
        ahead = [step.number for step in writes[(self.start.change or 1) - 1 :] if step.objects]
        span = range(self.start.step or ahead[0], ahead[-1]) if ahead else ()
        # It skips no wait for a deletion, and none that no write follows.
        return (
            step
            for step in baseline.of(Step)
            if step.number in span
            if step.action == "settle" or (step.expects and step.expects.condition != "delete")
        )

    async def begin(self, run: FaultRun) -> None:
        history, began = run.history, run.history.now()

        def until() -> float | None:
            has_written = any(step.t > began and not step.only_waits for step, _ in history.steps())
            return None if has_written else began + _HELD

        if self.start.request:
            await asyncio.to_thread(history.wait, until)
