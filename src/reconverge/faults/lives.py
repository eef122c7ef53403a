"""More of the `user` family: an object comes back from a backup, or its namespace is deleted."""

import asyncio
from abc import abstractmethod
from collections.abc import Iterator
from typing import Self

from reconverge.faults.fault import ApiFault
from reconverge.faults.given import Answer, ApiCall, FaultClaim, FaultRun
from reconverge.faults.undone import OnOneObject, Undone
from reconverge.history.history import History
from reconverge.history.records import WRITES, Request, Step
from reconverge.workload.steps import Steps


class Restore(Undone, ApiFault):
    """The object has a new UID and no status, and the target starts afresh."""

    inject = "restore"

    def describe(self) -> str:
        return f"{self.shown} restored from a backup"

    def would_touch(self, baseline: History) -> Iterator[Step]:  # type: ignore[override]
        return Undone.would_touch(self, baseline)

    def applies(self, request: Request) -> bool:
        return request.verb in WRITES and not request.background

    async def begin(self, run: FaultRun) -> None:
        run.record_hit()
        await asyncio.to_thread(run.actions.lives.restore, self.subject)

    async def intercept(self, call: ApiCall, claim: FaultClaim) -> Answer:
        """The process that saw the old object go is of the old cluster, and changes nothing."""
        await claim.over.wait()
        return Answer(0)


class WithFurtherSteps(OnOneObject):
    """Comes when the workload is done. Its outcome is then waited for, as a step's would be."""

    effect = "adds"
    _steps: Steps = ()

    def model_post_init(self, _: object, /) -> None:
        if not self.start.done:
            raise ValueError("it comes after the last step. Remove `start`")

    @abstractmethod
    def act(self, run: FaultRun) -> Steps:
        """Return the steps that wait for the outcome, or none if nothing could be done."""

    @property
    def further_steps(self) -> Steps:
        return self._steps

    def aimed(self, run: FaultRun) -> Self:
        return self.model_copy()

    async def begin(self, run: FaultRun) -> None:
        self._steps = await asyncio.to_thread(self.act, run)
        if self._steps:
            run.record_hit()


class DeleteNamespace(WithFurtherSteps):
    """The namespace of an object is deleted, and has to go."""

    inject = "delete-namespace"

    def describe(self) -> str:
        return f"the namespace of {self.shown} deleted"

    def act(self, run: FaultRun) -> Steps:
        return run.actions.lives.delete_namespace(self.subject)
