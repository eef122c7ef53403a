"""The `upgrade` family: the trial begins on an earlier version, and switches to its own."""

import asyncio
from collections.abc import Iterator

from reconverge.faults.fault import Fault
from reconverge.faults.given import FaultRun
from reconverge.faults.rules import Start
from reconverge.history.history import History
from reconverge.history.records import Lifecycle


class Upgrade(Fault):
    """The old version stops, and the new one is installed over it, or its chart is upgraded.

    The baselines are fresh installs of the new version.
    """

    inject = "upgrade"
    family = "upgrade"
    effect = "replaces"
    acts_once = True
    start: Start = Start(done=True)

    def describe(self) -> str:
        return "upgrade"

    def would_touch(self, baseline: History) -> Iterator[Lifecycle]:
        return iter(baseline.of(Lifecycle))

    async def begin(self, run: FaultRun) -> None:
        run.record_hit()
        await asyncio.to_thread(run.actions.stop_old_version)

    async def follow_through(self, run: FaultRun) -> None:
        await asyncio.to_thread(run.actions.start_new_version)

    def model_post_init(self, _: object, /) -> None:
        if self.start.startup:
            raise ValueError("the old version has to run first. Give it a later `start`")
