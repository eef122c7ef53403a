"""The derived plans of a plain `check`: each kind of write, and each kind of child, alone."""

import base64
import dataclasses
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from reconverge.base.files import slug
from reconverge.explore.plans import ranks
from reconverge.explore.plans.baseline_behaviour import BaselineBehaviour
from reconverge.explore.plans.derived_plans import ONCE, DerivedPlan, Spec, fault
from reconverge.faults.refusal import QUIET
from reconverge.history.history import History
from reconverge.history.records import Change, Request, Step
from reconverge.judge.compare.authorship import Roles
from reconverge.kube.resources import CRDS, NAMESPACES, Object

_MOST_QUIET = 20.0
# A plan's name is part of a file's, and an object's name may be as long as that.
_LONGEST_NAME = 110
_FIXED_SPEC = ("pods", "jobs.batch", "persistentvolumeclaims")
_EDITED = "reconverge-edit"


@dataclass(frozen=True)
class _Stage:
    """Steps that change something, with the waits that follow them."""

    steps: Sequence[Step]
    is_last: bool
    is_a_repeat: bool

    @property
    def number(self) -> int | None:
        return next((step.number for step in self.steps if not step.only_waits), None)

    @property
    def last_step(self) -> int | None:
        """Where to stop the workload, if its next step would come before any comparison."""
        is_compared = self.is_last or any(step.action == "settle" for step in self.steps)
        return None if is_compared else self.steps[-1].number

    def writes_in(self, run: History) -> list[Request]:
        writes = run.writes(after=run.work_began)
        return [write for write in writes if next(iter(write.steps), None) == self.number]

    def end_in(self, run: History) -> float:
        return run.end if self.is_last else run.of(Step)[self.steps[-1].number].t


class _WriteKind(NamedTuple):
    verb: str
    resource: str
    subresource: str
    name: str
    changes: str
    """Empty for all such writes. Otherwise, something that only a later one of them changes."""


def derive(behaviour: BaselineBehaviour) -> list[DerivedPlan]:
    stages = list(_stages(behaviour.baselines[0]))
    plans = [*_on_writes(behaviour, stages), *_on_children(behaviour.baselines, stages)]
    uses = Counter(plan.name for plan in plans)
    return [
        plan
        if uses[plan.name] == 1 and len(plan.name) <= _LONGEST_NAME
        else dataclasses.replace(plan, name=f"{plan.name[:_LONGEST_NAME]}-{plan.key}")
        for plan in plans
    ]


def _stages(baseline: History) -> Iterator[_Stage]:
    groups: list[list[Step]] = []
    for step in baseline.of(Step):
        if not groups or (groups[-1][-1].only_waits and not step.only_waits):
            groups.append([])
        groups[-1].append(step)
    done: set[str] = set()
    for steps in groups:
        changes = {step.text for step in steps if not step.only_waits}
        yield _Stage(steps, steps is groups[-1], is_a_repeat=bool(changes) and changes <= done)
        done |= changes


def _on_writes(behaviour: BaselineBehaviour, stages: list[_Stage]) -> Iterator[DerivedPlan]:
    tried: set[_WriteKind] = set()
    for stage in stages:
        quiet = _quiet_after(stage, behaviour.baselines)
        siblings: Counter[tuple[str, ...]] = Counter()
        for kind, writes in _kinds_of_write(behaviour, stage).items():
            is_stored = any(map(behaviour.changed_something, writes))
            rank = ranks.doubts(siblings[kind[:3]], not is_stored, not writes[0].for_workload)
            if stage.is_a_repeat and kind in tried:
                rank += ranks.REPEATED
            siblings[kind[:3]] += 1
            tried.add(kind)
            optional = {"name": kind.name, "changes": kind.changes, "step": stage.number}
            match: Spec = dict(zip(("verb", "resource", "subresource"), kind, strict=False))
            match |= {key: value for key, value in optional.items() if value}
            refusal = {"inject": "refuse", "match": match, "quiet": quiet}
            faults = [("refuse", ranks.LIKELY, refusal)]
            # A lost reply and a crash matter only after a write that changes something.
            if is_stored:
                faults.append(("lose-reply", ranks.USUAL, fault("lost-reply", match, ONCE)))
                faults.append(("crash", ranks.USUAL, fault("crash", match, ONCE)))
            words = (kind.verb, kind.resource.partition(".")[0], *kind[2:])
            for title, base, spec in faults:
                name = slug(
                    "-".join((title, f"step{stage.number or 0}", *words)).replace("-.", "-")
                )
                yield DerivedPlan(title, base + rank, (spec,), last_step=stage.last_step, name=name)


def _kinds_of_write(behaviour: BaselineBehaviour, stage: _Stage) -> dict[_WriteKind, list[Request]]:
    """Those that every baseline has, with the writes of each in the first."""

    def kinds_in(run: History) -> dict[_WriteKind, list[Request]]:
        found: dict[_WriteKind, list[Request]] = {}
        for write in stage.writes_in(run):
            for changes in ("", *write.changes):
                found.setdefault(_WriteKind(*behaviour.kind_of(write), changes), []).append(write)
        return found

    first, *others = map(kinds_in, behaviour.baselines)
    chosen, aimed_at, numbered = {}, set(), Counter[tuple[str, ...]]()
    for kind, writes in first.items():
        # One write is aimed at once. Of web-0, web-1 and web-2, the first two stand for all.
        family = (*kind[:3], re.sub(r"\d+", "", kind.name), kind.changes)
        is_new = writes[0].id not in aimed_at and numbered[family] < 2
        if all(kind in other for other in others):
            aimed_at.add(writes[0].id)
            if is_new:
                numbered[family] += 1
                chosen[kind] = writes
    return chosen


def _quiet_after(stage: _Stage, baselines: Sequence[History]) -> float:
    """Longer than any pause in the baselines, such as that in which a pod starts."""
    pauses = [0.0]
    for run in baselines:
        began, ended = run.of(Step)[stage.steps[0].number - 1].t, stage.end_in(run)
        changes = [c.t for c in run.of(Change) if began < c.t < ended and not c.background]
        pauses += [later - sooner for sooner, later in itertools.pairwise(changes)]
    return min(max(QUIET, math.ceil(max(pauses)) + 1.0), _MOST_QUIET)


def _on_children(baselines: Sequence[History], stages: list[_Stage]) -> Iterator[DerivedPlan]:
    """Each child is tampered with after the last stage at whose end it exists."""
    roles, seen = Roles(baselines), set[tuple[str, str]]()
    siblings: Counter[tuple[str, ...]] = Counter()
    for stage in reversed(stages):
        first, *others = (_children_at(stage.end_in(run), run, roles) for run in baselines)
        for (resource, name), child in first.items():
            family = resource, re.sub(r"\d+", "", name)
            if family in seen or not all((resource, name) in other for other in others):
                continue
            seen.add(family)
            owners = child.object["metadata"].get("ownerReferences", ())
            group = resource, *sorted(owner["kind"] for owner in owners)
            rank = ranks.doubts(siblings[group])
            siblings[group] += 1
            deletion = DerivedPlan(
                "delete-child",
                ranks.LIKELY + rank,
                ({"inject": "tamper", "object": f"{resource}/{name}"},),
                last_step=None if stage.is_last else stage.steps[-1].number,
                name=slug(f"delete-child-{child.plural}-{name}"),
            )
            yield deletion
            for patch in itertools.islice(_edits_of(child), 1):
                yield dataclasses.replace(
                    deletion,
                    kind="edit-child",
                    rank=ranks.USUAL + rank,
                    faults=(deletion.faults[0] | {"with": patch},),
                    name=deletion.name.replace("delete", "edit", 1),
                )


def _children_at(moment: float, run: History, roles: Roles) -> dict[tuple[str, str], Change]:
    """What the target has made for the workload, by its resource and a pattern for its name."""
    standing = {change.uid for change in run.up_to(moment).standing()}
    found: dict[tuple[str, str], Change] = {}
    writes = [exchange for exchange in run.exchanges if exchange.request.writes]
    caused = [
        exchange
        for exchange in writes
        if exchange.request.for_workload or exchange.request.key == CRDS.key
    ]
    names = {exchange.identity for exchange in caused or writes}
    for child in run.created():
        # With a namespace, all that is in it would go too.
        is_a_child = child.t > run.work_began and child.resource != NAMESPACES.key
        if is_a_child and child.identity in names and child.uid in standing:
            resource, name = roles.of(run, child)
            found.setdefault((resource, re.sub(r"\{[^}]*\}|-\?$", "*", name)), child)
    return found


def _edits_of(child: Change) -> Iterator[Object]:
    """Merge patches that each change one value, with those that matter most first."""
    obj = child.object
    spec = obj.get("spec") if child.resource not in _FIXED_SPEC else None
    spec = spec if isinstance(spec, dict) else {}
    if isinstance(spec.get("replicas"), int):
        yield {"spec": {"replicas": spec["replicas"] + 1}}
    if child.resource == "configmaps":
        yield from ({"data": {key: _EDITED}} for key in _keys(obj.get("data")))
    if child.resource == "secrets":
        encoded = base64.b64encode(_EDITED.encode()).decode()
        yield from ({"data": {key: encoded}} for key in _keys(obj.get("data")))
    if child.resource == "services":
        yield from ({"spec": {"selector": {key: _EDITED}}} for key in _keys(spec.get("selector")))
    for key, value in spec.items():
        if type(value) is int:
            yield {"spec": {key: value + 1}}
    for key in _keys(obj["metadata"].get("labels")):
        yield {"metadata": {"labels": {key: _EDITED}}}


def _keys(mapping: Any) -> list[str]:
    return sorted(mapping) if isinstance(mapping, dict) else []
