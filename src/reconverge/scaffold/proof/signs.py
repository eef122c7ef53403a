"""What an object's status, and an operator's log, say of how the work is going."""

import re
from collections import Counter
from collections.abc import Iterable

from reconverge.base.printable import plain
from reconverge.history.logs import ERROR_FIELD
from reconverge.kube import conditions
from reconverge.kube.resources import Object
from reconverge.scaffold.crds import GOOD

_DONE = (*GOOD, "Deployed", "Complete", "Completed", "Healthy", "Success", "Successful")
_WRONG = re.compile(r"(?i)fail|error|invalid|degraded")
_STATE = re.compile(r"(?i)(phase|state|status)$")
_ERROR_LINE = re.compile(
    r"(?i)\b(error|fatal|panic\w*|exception)\b|\w(Error|Exception):|^[EF]\d{4} "
)
_TIMES = re.compile(r"\d{4}[-/]\d\d[-/]\d\d[T ][\d:.,]+Z?|^[EF]\d{4} [\d:.]+ +\d+")
# A sound controller meets these all the time. A line of a low level may well quote an error.
_USUAL = re.compile(
    r"the object has been modified|already exists|leader ?election|context canceled"
    r"|\s(DEBUG|TRACE)\s|level\W{1,3}debug"
)


def of_done(obj: Object) -> str:
    """What a wait for this object would be for, if it says that it is done."""
    true = {c.get("type") for c in conditions.conditions_of(obj) if c.get("status") == "True"}
    for good in _DONE:
        if good in true:
            return f"condition={good}"
    for key, value in _states_of(obj):
        if value.title() in _DONE:
            return f"jsonpath={{.status.{key}}}={value}"
    status = obj.get("status")
    is_ready = isinstance(status, dict) and status.get("ready") is True
    return "jsonpath={.status.ready}=true" if is_ready else ""


def of_trouble(obj: Object) -> str:
    for condition in conditions.conditions_of(obj):
        kind, is_true = str(condition.get("type")), condition.get("status") == "True"
        if (kind in _DONE and not is_true) or (_WRONG.search(kind) and is_true):
            return plain(f"{conditions.describe(condition)} {condition.get('message', '')}", 400)
    return next((f"{key}: {state}" for key, state in _states_of(obj) if _WRONG.search(state)), "")


def _states_of(obj: Object) -> list[tuple[str, str]]:
    status = obj.get("status")
    fields = status.items() if isinstance(status, dict) else ()
    return [(key, value) for key, value in fields if isinstance(value, str) and _STATE.search(key)]


def errors_in(log: Iterable[str]) -> list[str]:
    """Each without its time, in the order of the log."""
    lines = (line for line in log if _ERROR_LINE.search(line) and not _USUAL.search(line))
    found = ((ERROR_FIELD.search(line), line) for line in lines)
    texts = (
        field[1].replace('\\"', '"') if field else _TIMES.sub("", line) for field, line in found
    )
    return [plain(text, 400) for text in texts]


def repeated_error(log: Iterable[str]) -> str:
    return "".join(error for error, count in Counter(errors_in(log)).most_common(1) if count > 1)
