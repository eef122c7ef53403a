"""Where a trial parts from its baselines: the first thing that the target did otherwise."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reconverge.history.history import History
from reconverge.history.records import (
    Hit,
    Lifecycle,
    Panic,
    Replica,
    Reply,
    Request,
    ServiceCall,
    Step,
    StepEnd,
)

_NAMED = 3
_COUNTED = ("create", "delete", "POST", "DELETE")

_Key = tuple[str, str]
"""A kind of write, and its object's name if that is the same in every run."""


class _Act(NamedTuple):
    """One thing that a write changes, or would have."""

    key: _Key
    asked: Request | ServiceCall
    reply: Reply | None
    text: str

    @property
    def took_effect(self) -> bool:
        return self.reply is not None and 200 <= self.reply.stored < 300

    @property
    def is_counted(self) -> bool:
        """An update may well be repeated, but each create and each delete counts."""
        return self.key[0].startswith(_COUNTED)


@dataclass(frozen=True)
class Parting:
    t: float
    did: str
    never_did: str
    """Empty if it went on to do all that the baselines do."""


class _Sign(NamedTuple):
    t: float
    text: str
    resource: str = ""


def of(
    history: History, baselines: Sequence[History], broken: Collection[str] = ()
) -> Parting | None:
    """None if the baselines did other work, or if the target's writes do not differ.

    `broken` are the resources that the violations are about. A harmless difference elsewhere may
    come sooner, so a create or a delete of one of them that is too many is preferred.
    """
    if not baselines or history.fired("undoes") or not history.did_the_work_of(baselines[0]):
        return None
    shared = set.intersection(
        *({act.key for act in _acts(baseline, None)} for baseline in baselines)
    )
    until = next(
        (e.t for e in history.of(StepEnd) if e.unsettled or e.outcome != "done"), history.end
    )
    every = list(_acts(history, shared))
    acts = [act for act in every if act.asked.t <= until]
    usual = [_by_round(baseline, _acts(baseline, shared)) for baseline in baselines]
    missing = _missing(acts, [rounds[: _round_at(history, until) + 1] for rounds in usual])
    since = min((hit.t for hit in history.of(Hit)), default=0.0)
    signs = [
        sign for sign in (*_unusual(history, every, usual), *_ends(history)) if sign.t >= since
    ]
    found = [sign for sign in signs if sign.resource and sign.resource in broken]
    if not found:
        found = [sign for sign in signs if sign.t <= until]
        found += _given_up(acts, missing)
    if not found and missing:
        found = [_last_write(history, acts)]
    if not found:
        return None
    first = min(found)
    return Parting(first.t, first.text + _occasion(history, first.t), _listed(missing))


def _last_write(history: History, acts: list[_Act]) -> _Sign:
    for act in reversed(acts):
        if act.took_effect:
            return _Sign(act.asked.t, f"its last write was {act.asked.describe()}")
    return _Sign(history.work_began, "it wrote nothing")


def _acts(history: History, shared: set[_Key] | None) -> Iterator[_Act]:
    replies = {reply.id: reply for reply in history.of(Reply)}
    for asked in history.records:
        if not isinstance(asked, Request | ServiceCall) or not asked.writes:
            continue
        reply, name, text = replies.get(asked.id), "", asked.describe()
        if isinstance(asked, Request):
            name = history.without_namespaces(asked.name or (reply.name if reply else ""))
        for kind in asked.kinds:
            verb, _, part = [*kind.split(" ", 2), ""][:3]
            # An update with no part changes nothing.
            if part or verb not in ("update", "patch"):
                key = (kind, name if shared is None or (kind, name) in shared else "")
                yield _Act(key, asked, reply, f"{text} {part}".strip())


def _round_ends(history: History) -> list[float]:
    """A round of the workload ends when a step writes again after a wait."""
    pairs = itertools.pairwise(history.of(Step))
    return [step.t for before, step in pairs if before.only_waits and not step.only_waits]


def _round_at(history: History, moment: float) -> int:
    return sum(end <= moment for end in _round_ends(history))


def _by_round(history: History, acts: Iterator[_Act]) -> list[list[_Act]]:
    ends = _round_ends(history)
    rounds: list[list[_Act]] = [[] for _ in range(len(ends) + 1)]
    for act in acts:
        rounds[sum(end <= act.asked.t for end in ends)].append(act)
    return rounds


def _done(rounds: Sequence[Sequence[_Act]]) -> Counter[_Key]:
    return Counter(act.key for act in itertools.chain(*rounds) if act.took_effect)


def _unusual(history: History, acts: list[_Act], usual: list[list[list[_Act]]]) -> Iterator[_Sign]:
    """Writes of a kind that no baseline tries, and creates and deletes beyond their number."""
    tried = {act.key for rounds in usual for act in itertools.chain(*rounds)}
    count, ends = Counter[_Key](), _round_ends(history)
    so_far = [[_done(rounds[: n + 1]) for rounds in usual] for n in range(len(ends) + 1)]
    for act in acts:
        count[act.key] += act.took_effect
        most = max(counts[act.key] for counts in so_far[sum(end <= act.asked.t for end in ends)])
        resource = act.asked.key if act.is_counted else ""
        if act.key not in tried:
            yield _Sign(act.asked.t, f"it sent {act.text}, which no baseline does", resource)
        elif act.is_counted and act.took_effect and count[act.key] > most:
            yield _Sign(act.asked.t, f"it sent {act.text}, once more than any baseline", resource)


def _missing(acts: list[_Act], usual: list[list[list[_Act]]]) -> list[_Act]:
    """What every baseline has done by then, and the trial has not."""
    ours, theirs = _done([acts]), [_done(rounds) for rounds in usual]
    found: dict[_Key, _Act] = {}
    for act in (act for act in itertools.chain(*usual[0]) if act.took_effect):
        least = min(counts[act.key] for counts in theirs)
        if ours[act.key] < (least if act.is_counted else min(least, 1)):
            found.setdefault(act.key, act)
    return list(found.values())


def _given_up(acts: list[_Act], missing: list[_Act]) -> Iterator[_Sign]:
    """The last attempt at each write that is missing."""
    lacking = {act.key for act in missing}
    for act in {act.key: act for act in acts if act.key in lacking}.values():
        if not act.took_effect:
            yield _Sign(act.asked.t, f"{act.text} {_answer(act.reply)}, and it did not try again")


def _ends(history: History) -> Iterator[_Sign]:
    """Panics, and the exits that no fault's signal has called for."""
    yield from (_Sign(p.happened, f"{p.component} panicked") for p in history.afterwards(Panic))
    last: dict[Replica, str] = {}
    for event in history.of(Lifecycle):
        if event.event == "exited" and last.get(event.replica) not in ("SIGKILL", "SIGTERM"):
            yield _Sign(event.t, f"{event.component} exited")
        last[event.replica] = event.event


def _answer(reply: Reply | None) -> str:
    return f"got {reply.status}" if reply and reply.status else "got no reply"


def _occasion(history: History, moment: float) -> str:
    """The last thing that a fault did before a moment."""
    if not (hits := [hit for hit in history.of(Hit) if hit.t < moment]):
        return ""
    asked = (
        request for request in history.of(Request) if request.id == hits[-1].id and request.writes
    )
    reply = next((reply for reply in history.of(Reply) if reply.id == hits[-1].id), None)
    if (write := next(asked, None)) and not (reply and 0 < reply.status < 400):
        return f", after {write.describe()} {_answer(reply)}"
    fault = next(
        firing.armed for firing in history.firings() if firing.armed.fault == hits[-1].fault
    )
    return f", after the fault: {fault.title}"


def _listed(missing: list[_Act]) -> str:
    """One entry for each write, by the first thing that it changes."""
    writes = list({act.asked.id: act.text for act in reversed(missing)}.values())[::-1]
    more = [f"and {len(writes) - _NAMED} more"] if writes[_NAMED:] else []
    return "; ".join([*writes[:_NAMED], *more])
