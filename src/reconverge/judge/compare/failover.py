"""After a failover two members have changed places, and so may every text that names one."""

import re
from collections.abc import Callable, Sequence

from reconverge.history import data
from reconverge.history.history import History

SWAPPED = "another member is primary, and the baselines have the same with the two swapped"


def swapped_members(history: History, baselines: Sequence[History]) -> tuple[str, str] | None:
    """The primary of a trial and that of its baselines, if a fault has made them differ."""
    ours, usual = data.primary(history), data.primary(baselines[0])
    return (ours, usual) if ours and usual and ours != usual and history.was_hindered else None


def swapping(one: str, other: str) -> Callable[[str], str]:
    """A name may be a part of another, as that of a pod is of its volume claim's."""
    pattern = re.compile(rf"(?<![^\W_])({re.escape(one)}|{re.escape(other)})(?![^\W_])")
    return lambda text: pattern.sub(lambda found: other if found[1] == one else one, text)
