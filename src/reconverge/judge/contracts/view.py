"""What a contract in Python is given, and what it returns. These names are public."""

import copy
import functools
from dataclasses import dataclass
from typing import Any, Literal

from reconverge.history.history import History
from reconverge.history.records import Change, Request


@dataclass(frozen=True, kw_only=True)
class ObjectChange:
    """An object's new state. EXISTING is its state from before the trial."""

    time: float
    """Seconds since the first step."""
    event: Literal["EXISTING", "ADDED", "MODIFIED", "DELETED"]
    resource: str
    """Its plural, such as `deployments`, or the name of a service."""
    object: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class ApiRequest:
    """A request of the target's to the API server."""

    time: float
    verb: str
    resource: str
    subresource: str
    namespace: str
    name: str
    status: int
    """What the target was answered. 0 if nothing."""


@dataclass(frozen=True)
class Violation:
    """One way in which a contract was broken, with the change or request that shows it."""

    message: str
    at: ObjectChange | ApiRequest | None = None


class HistoryView:
    """One trial, from its start to its end. It holds copies, so changing them changes nothing."""

    def __init__(self, history: History) -> None:
        self._history = history

    @property
    def changes(self) -> tuple[ObjectChange, ...]:
        return self._changes

    @property
    def requests(self) -> tuple[ApiRequest, ...]:
        said = ("verb", "resource", "subresource", "namespace", "name")
        return tuple(
            ApiRequest(
                time=self._history.clock(request.t),
                status=self._history.exchange_of(request).status,
                **{key: getattr(request, key) for key in said},
            )
            for request in self._history.of(Request)
        )

    def objects(self, resource: str) -> list[dict[str, Any]]:
        """Those of a resource, by its plural, as they stood at the end."""
        return [copy.deepcopy(c.object) for c in self._history.standing() if c.plural == resource]

    @functools.cached_property
    def _changes(self) -> tuple[ObjectChange, ...]:
        clock = self._history.clock
        return tuple(
            ObjectChange(
                time=clock(c.t), event=c.event, resource=c.plural, object=copy.deepcopy(c.object)
            )
            for c in self._history.of(Change)
        )
