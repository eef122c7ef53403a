"""Whether a run with no fault shows the target at work. If not, a pass would say nothing."""

import re
from collections.abc import Iterable

from reconverge.base.printable import plain
from reconverge.history.history import History
from reconverge.history.records import Change, Identity, Reply, Request, ServiceCall, Step, StepEnd
from reconverge.history.timeline import name_of
from reconverge.kube import conditions
from reconverge.kube.resources import Object

# A condition or a phase of another name counts too, once the workload waits for it.
_GOOD = re.compile(
    r"\w*(?<!not)(?<!un)(ready|available)|reconciled|synced|running|active|succeeded|success(ful)?"
    r"|completed?|done|healthy|valid|bound|established|accepted|programmed|deployed|provisioned"
    r"|installed",
    re.IGNORECASE,
)
# Others, such as Running, may well be False once the work is done.
_BAD_IF_FALSE = re.compile(
    r"ready|available|reconciled|synced|healthy|succeeded|valid|accepted", re.IGNORECASE
)
_BAD = re.compile(r"error|fail|degraded|invalid|stalled", re.IGNORECASE)
_ON_A_STATE = re.compile(r"^condition=|(phase|state|status|reason)\}['\"]?=", re.IGNORECASE)
_CONTENT = (" .spec", " .data", " .labels", " .ownerReferences")


def why_idle(baseline: History) -> str | None:
    """None if the target made or changed something, or brought an object to a good state."""
    if _changed_something(baseline):
        return None
    written = baseline.written_by_target()
    answers = [c for c in baseline.of(Change) if c.identity in written and not c.background]
    if any(_is_good(change.object) and not _errors(change.object) for change in answers):
        return None
    failing = {change.identity: change for change in answers if _errors(change.object)}
    # One that only fails still has its webhooks called, and still tries to log in to a service.
    is_called = any(end.webhook for end in baseline.of(StepEnd))
    if not failing and (is_called or any(call.writes for call in _calls(baseline))):
        return None
    done = (step for step, end in baseline.steps() if end.outcome == "done")
    if any(_shows_work(step, baseline, list(failing)) for step in done):
        return None
    if failing:
        first = next(iter(failing.values()))
        name, said = name_of(first), _errors(first.object)
        return (
            f"with no fault, the target made nothing and only reported an error: {name}: "
            f"{plain(said[0])}. Fix that first, or `wait` for that state if it is the aim."
        )
    return (
        "with no fault, the target made nothing, and no object reached a state such as Ready. "
        "Add a `wait` for the state that shows its work to be done."
    )


def _work_began(history: History) -> float:
    return 0.0 if all(step.only_waits for step in history.of(Step)) else history.work_began


def _calls(history: History) -> list[ServiceCall]:
    since = _work_began(history)
    return [call for call in history.of(ServiceCall) if call.t >= since]


def _changed_something(history: History) -> bool:
    """A status, a finalizer, an annotation and an Event are written by one that fails, too."""
    since = _work_began(history)
    accepted = {reply.id for reply in history.of(Reply) if 200 <= reply.status < 300}
    if any(call.method and call.writes and call.id in accepted for call in _calls(history)):
        return True
    if any(change.t >= since and change.event != "EXISTING" for change in history.in_services()):
        return True
    stored = [
        exchange.request
        for exchange in history.exchanges
        if exchange.request.writes and exchange.request.t >= since
        if exchange.reply and 0 < exchange.reply.stored < 300
    ]
    caused = [write for write in stored if write.for_workload] or stored
    created = {change.identity for change in history.created()}
    given = set(history.written_by_user())
    return any(
        w.identity in created or _has_content(w, is_given=w.identity in given) for w in caused
    )


def _has_content(write: Request, *, is_given: bool) -> bool:
    if write.subresource:
        return write.subresource not in ("status", "finalizers")
    if write.verb not in ("update", "patch") or any(k.endswith(_CONTENT) for k in write.kinds):
        return True
    # Such as a role's rules, which `kinds` does not name.
    return not is_given and write.kinds == (f"{write.verb} {write.resource}",)


def _shows_work(step: Step, history: History, failing: list[Identity]) -> bool:
    """Whether the user has said, by this step, what the target is to achieve."""
    if step.action == "suite":
        return True
    if step.action == "run":
        return step is not history.of(Step)[0] and not failing
    if not (wanted := step.expects):
        return False

    def is_among(objects: Iterable[Identity]) -> bool:
        return any(kind == wanted.resource and wanted.name in ("", n) for kind, _, n in objects)

    if failing:
        return is_among(failing) and bool(_ON_A_STATE.search(wanted.condition))
    if wanted.condition in ("create", "delete"):
        return not is_among(history.written_by_user())
    return "observedGeneration" not in wanted.condition and "finalizers" not in wanted.condition


def _phases(obj: Object) -> list[str]:
    return _texts_under(obj, ("phase", "state", "status"))


def _texts_under(obj: Object, keys: tuple[str, ...]) -> list[str]:
    """In the status, or in a part of it, such as `applicationState`."""
    if not isinstance(status := obj.get("status"), dict):
        return []
    parts = [status, *(part for part in status.values() if isinstance(part, dict))]
    found = (part.get(key) for part in parts for key in keys)
    return [text for text in found if text and isinstance(text, str)]


def _is_good(obj: Object) -> bool:
    true = [str(c.get("type")) for c in conditions.conditions_of(obj) if c.get("status") == "True"]
    is_flagged = isinstance(obj.get("status"), dict) and obj["status"].get("ready") is True
    return is_flagged or any(map(_GOOD.fullmatch, (*true, *_phases(obj))))


def _errors(obj: Object) -> list[str]:
    found = _texts_under(obj, ("error", "errorMessage"))
    found += [phase for phase in _phases(obj) if _BAD.search(phase)]
    for condition in conditions.conditions_of(obj):
        kind, status = str(condition.get("type")), condition.get("status")
        if (status == "False" and _BAD_IF_FALSE.fullmatch(kind)) or (
            status == "True" and _BAD.search(kind)
        ):
            found.append(f"{conditions.describe(condition)} {condition.get('message', '')}".strip())
    return found
