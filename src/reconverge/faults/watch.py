"""The `watch` family: a target whose cache falls behind."""

from collections.abc import Iterator

from reconverge.faults.fault import Shot, WatchFault
from reconverge.history.history import History
from reconverge.history.records import Delivery, Request


class WatchHold(WatchFault):
    """A watch stays open while its events are withheld. They follow, in order, at the end."""

    inject = "watch-hold"
    family = "watch"
    only_written: bool = False

    @property
    def bounded(self) -> bool:
        return False

    def describe(self) -> str:
        what = "|".join(self.match.resource) or ("written resources" * self.only_written)
        return f"watch on {what or 'everything'} held"

    def concerns(self, watch: Request, written: set[str]) -> bool:
        return super().concerns(watch, written) and (not self.only_written or watch.key in written)

    def would_touch(self, baseline: History) -> Iterator[Request]:
        since = self._since(baseline)
        written = {request.key for request in baseline.writes(after=0.0)}
        watches = {r.id: r for r in baseline.of(Request) if self.concerns(r, written)}
        return (watches[d.id] for d in baseline.of(Delivery) if d.t >= since and d.id in watches)

    async def delay(self, shot: Shot) -> None:
        shot.hit()
        await shot.over.wait()

    def model_post_init(self, _: object, /) -> None:
        if self.end.count:
            raise ValueError("a hold ends by `duration` or `event`. Remove `count`")
