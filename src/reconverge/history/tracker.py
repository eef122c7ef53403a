"""Follow an expectation through a history's changes."""

from collections.abc import Sequence

from reconverge.history.records import Change
from reconverge.kube.expectation import Expectation
from reconverge.kube.resources import Object


class Tracker:
    """The live `wait` and the contract that judges it share this, so the two cannot differ."""

    def __init__(self, expectation: Expectation) -> None:
        self.expectation = expectation
        self.current: dict[str, Change] = {}
        """The latest change to each object that the expectation concerns."""
        self.spans: list[tuple[float, float | None]] = []
        """When it came true and when it stopped being so, each time."""
        self.lapse: Change | None = None
        """The change that last made it untrue."""
        self._seen = 0
        self._unmet: set[str] = set()
        if expectation.holds([]):
            self.spans.append((0.0, None))

    @property
    def objects(self) -> list[Object]:
        return [change.object for change in self.current.values()]

    @property
    def true_since(self) -> float | None:
        return self.spans[-1][0] if self.spans and self.spans[-1][1] is None else None

    def first_true(self, after: float) -> float | None:
        ahead = (max(began, after) for began, ended in self.spans if ended is None or ended > after)
        return next(ahead, None)

    def follow(self, changes: Sequence[Change]) -> "Tracker":
        """Take in the changes that are new since the last call."""
        fresh = changes[self._seen :]
        self._seen += len(fresh)
        for change in fresh:
            self.see(change)
        return self

    def see(self, change: Change) -> None:
        if change.resource != self.expectation.resource:
            return
        uid = change.object["metadata"]["uid"]
        if change.event != "DELETED" and self.expectation.concerns(change.object):
            self.current[uid] = change
        elif not self.current.pop(uid, None):
            return
        is_unmet = uid in self.current and self.expectation.unmet_by([change.object])
        (self._unmet.add if is_unmet else self._unmet.discard)(uid)
        since = self.true_since
        holds = not self._unmet if self.current else self.expectation.holds([])
        if holds and since is None:
            self.spans.append((change.t, None))
        elif not holds and since is not None:
            self.spans[-1] = (since, change.t)
            self.lapse = change
