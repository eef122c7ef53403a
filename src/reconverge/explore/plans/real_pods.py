"""Plans on real pods: a member is lost or cut off, alone or as the operator is in trouble too."""

import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence

from reconverge.base.files import slug
from reconverge.explore.plans import ranks
from reconverge.explore.plans.derived_plan import A_WHILE, ONCE, DerivedPlan, Spec
from reconverge.faults.real_pods import MemberMatch
from reconverge.history.history import History
from reconverge.history.records import Change, Step
from reconverge.judge.compare.authorship import owners_of

_KIND = "real-pods"
_PRIMARY, _REPLICA = {"role": "primary"}, {"role": "replica"}
_EVERYBODY = ["peers", "operator", "api"]
# Operators commonly give up on a primary after about 30 s.
_UNTIL_FAILOVER: Spec = {"until_failover": True, "end": {"duration": 45}}
_BRIEFLY: Spec = {"end": {"duration": 5}}
_A_WRITE = {"verb": "write"}
_TROUBLES: dict[str, Spec] = {
    "and-crash": {"inject": "crash", "match": _A_WRITE, "end": ONCE},
    "and-errors": {"inject": "error", "status": 500, "match": _A_WRITE, "end": A_WHILE},
    "and-lose-reply": {"inject": "lost-reply", "match": _A_WRITE, "end": ONCE},
    "and-outage": {"inject": "outage", "end": A_WHILE},
}

_Recipe = tuple[str, int, list[Spec]]
"""A plan's name, its rank, and its faults without their start."""


def for_check(baselines: Sequence[History]) -> list[DerivedPlan]:
    return [plan for plan in _every(baselines[0]) if plan.rank <= ranks.USUAL]


def for_explore(baselines: Sequence[History]) -> Iterator[DerivedPlan]:
    """Those that `for_check` leaves out."""
    rest = (plan for plan in _every(baselines[0]) if plan.rank > ranks.USUAL)
    return (dataclasses.replace(plan, name="") for plan in rest)


def _every(baseline: History) -> Iterator[DerivedPlan]:
    """At rest, where the store is fullest, and as each later step changes it."""
    steps = baseline.of(Step)
    later = [b for a, b in itertools.pairwise(steps) if a.only_waits and not b.only_waits]
    # A command could fail merely because a pod is gone.
    commands = [step.number for step in steps if step.action in ("run", "suite")]
    later = [step for step in later if step.number > max(commands, default=0)]
    moments = {step.number: baseline.up_to(step.t) for step in later} | {0: baseline}
    fullest = max(reversed(moments), key=lambda number: len(MemberMatch().among(moments[number])))
    for number, then in moments.items():
        recipes = list(_at_rest(then)) if number == fullest else []
        if number:
            recipes += _in_a_change(then, number)
        for name, rank, specs in recipes:
            start = {"start": {"step": number} if number else "done"}
            faults = tuple(spec | start for spec in specs)
            on_pods = (spec["match"] for spec in specs if spec["inject"].startswith("pod-"))
            plan = DerivedPlan(_KIND, rank, faults, name=slug(name))
            has_its_pods = all(MemberMatch(**match).among(then) for match in on_pods)
            if has_its_pods and not plan.plan.why_untouched(baseline):
                yield plan


def _at_rest(then: History) -> Iterator[_Recipe]:
    for title, match in _sorts(then):
        is_primary = match == _PRIMARY
        rank = ranks.LIKELY if is_primary else ranks.USUAL + 1
        lasting = {"match": match} | (_UNTIL_FAILOVER if is_primary else _BRIEFLY)
        deletion = {"inject": "pod-kill", "match": match, "deletes": True}
        cut = {"inject": "pod-partition", **lasting}
        yield f"delete-{title}", ranks.LIKELY + (match == _REPLICA), [deletion]
        yield f"kill-{title}", min(rank + 1, ranks.USUAL), [{"inject": "pod-kill", "match": match}]
        yield f"isolate-{title}", rank, [cut | {"from": _EVERYBODY}]
        yield f"lose-{title}-node", rank, [{"inject": "pod-lose-node", **lasting}]
        yield f"freeze-{title}", rank + 1, [{"inject": "pod-freeze", **lasting}]
        yield f"cut-{title}-from-operator", rank + 1, [cut | {"from": "operator"}]
        yield f"cut-{title}-from-peers", rank + 2, [cut | _BRIEFLY | {"from": "peers"}]
        # With its only copy, any store loses its data.
        if match in (_PRIMARY, _REPLICA) and MemberMatch(role="replica").among(then):
            yield f"lose-{title}-volume", rank + 2, [{"inject": "pod-lose-volume", "match": match}]
        for number, (trouble, spec) in enumerate(_TROUBLES.items()):
            yield f"delete-{title}-{trouble}", rank + 1 + number, [deletion, spec]
        if is_primary:
            lag = {"inject": "pod-partition", "match": _REPLICA, "head_start": 2, "end": A_WHILE}
            yield "delete-primary-as-a-replica-lags", ranks.LIKELY, [lag, deletion]


def _in_a_change(then: History, step: int) -> Iterator[_Recipe]:
    for title, match in _sorts(then):
        cut = {"inject": "pod-partition", "match": match, "head_start": 2} | _BRIEFLY
        rank = ranks.USUAL + 1 if match == _PRIMARY else ranks.LIKELY
        yield f"cut-{title}-from-peers-in-step{step}", rank, [cut]
        yield f"cut-{title}-from-operator-in-step{step}", rank + 2, [cut | {"from": "operator"}]
        freeze = cut | {"inject": "pod-freeze"}
        yield f"freeze-{title}-in-step{step}", rank + 3, [freeze]


def _sorts(then: History) -> Iterator[tuple[str, Spec]]:
    """The roles if those are known, and else a pattern for the names of each group of pods."""
    if MemberMatch(role="primary").among(then):
        yield from (("primary", _PRIMARY), ("replica", _REPLICA))
        return
    running = (pod.object["metadata"] for pod in MemberMatch().among(then) if _has_a_maker(pod))
    stems = (meta.get("generateName") or re.sub(r"\d+$", "", meta["name"]) for meta in running)
    for stem in dict.fromkeys(stems):
        yield stem.strip("-"), {"name": f"{stem}*"}


def _has_a_maker(pod: Change) -> bool:
    """Nobody makes the user's own pod again, and a task may rightly fail with its pod."""
    return bool(owners_of(pod)) and pod.object["spec"].get("restartPolicy") == "Always"
