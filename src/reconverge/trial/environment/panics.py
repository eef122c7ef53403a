"""Put the panics and unhandled exceptions that a target has logged into its history."""

from datetime import datetime

from reconverge.history.logs import LogFolder
from reconverge.history.recorder import Recorder
from reconverge.history.records import Panic


def note_panics(logs: LogFolder, history: Recorder) -> None:
    """Add those that are not on record yet."""
    zero = datetime.fromisoformat(history.header.started)
    noted = [*history.of(Panic), *history.afterwards(Panic)]
    known = {(panic.component, panic.happened) for panic in noted}
    for component, moment, line in dict.fromkeys(logs.panics()):
        happened = (moment - zero).total_seconds()
        if (component, happened) not in known:
            history.note(Panic(component=component, happened=happened, message=line))
