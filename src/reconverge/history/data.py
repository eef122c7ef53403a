"""What a history says of the store that its target looks after."""

from collections.abc import Iterator

from reconverge.base.printable import plain
from reconverge.history.data_records import DataRead, DataWrite, RoleCheck, UnansweredDial
from reconverge.history.history import History
from reconverge.history.records import SIMULATED, Record, Request

_INTO_A_POD = ("exec", "attach", "portforward", "proxy")


def primary(history: History) -> str:
    """The pod that was last seen to be the only one that takes writes."""
    alone = (check for check in reversed(history.of(RoleCheck)) if len(check.primaries) == 1)
    return next((check.primaries[0] for check in alone), "")


def unanswered(history: History) -> Iterator[str]:
    """Each way in which the target has tried to reach pods that run nothing."""
    if history.header.cluster == SIMULATED:
        yield from (f"it dials {dial.callee}" for dial in history.of(UnansweredDial))
        for request in history.of(Request):
            if request.resource in ("pods", "services") and request.subresource in _INTO_A_POD:
                yield f"it uses `{request.subresource}` on {request.resource}/{request.name}"


class DataNews:
    """The commands run several times a second, so a timeline tells only of a new outcome."""

    def __init__(self) -> None:
        self._last: dict[type[Record], object] = {}

    def of(self, record: Record) -> str:
        state: object
        if isinstance(record, RoleCheck):
            state, text = record.primaries, f"primary: {', '.join(record.primaries) or 'none'}"
        elif isinstance(record, DataWrite):
            state = not record.message
            text = f"writes {'are taken' if state else 'fail'} from {record.value} on"
        elif isinstance(record, DataRead):
            state = not record.message
            text = "reads work" if state else "reads fail"
        else:
            return ""
        is_news, self._last[type(record)] = self._last.get(type(record)) != state, state
        return plain(f"{text} {getattr(record, 'message', '')}".strip()) if is_news else ""
