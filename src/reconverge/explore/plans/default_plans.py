"""The derived plans of a plain `check`: each kind of write, of read and of child, alone."""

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
from reconverge.explore.plans import nodes_and_pods, ranks, real_pods, surroundings
from reconverge.explore.plans.baseline_behaviour import BaselineBehaviour
from reconverge.explore.plans.derived_plan import ONCE, DerivedPlan, Spec, fault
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
    is_a_repeat: bool = False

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

    def began_in(self, run: History) -> float:
        return run.of(Step)[self.steps[0].number - 1].t

    def end_in(self, run: History) -> float:
        return run.end if self.is_last else run.of(Step)[self.steps[-1].number].t


class _WriteSelector(NamedTuple):
    """The writes of one stage that one plan aims at. The manual calls them a kind of write."""

    verb: str
    resource: str
    subresource: str
    name: str
    changes: str = ""
    """Empty for all such writes. Otherwise, something that only a later one of them changes."""
    site: str = ""
    """Likewise, a line of the target's from which only a later one of them comes."""

    @property
    def operation(self) -> tuple[str, str, str]:
        return self.verb, self.resource, self.subresource

    def as_match(self, stage: _Stage) -> Spec:
        match: Spec = {
            "verb": self.verb,
            "resource": self.resource,
            "subresource": self.subresource,
        }
        optional: Spec = {"name": self.name, "changes": self.changes, "site": self.site}
        optional["step"] = stage.number
        return match | {key: value for key, value in optional.items() if value}

    def plan_name(self, title: str, stage: _Stage) -> str:
        step, plural = f"step{stage.number or 0}", self.resource.partition(".")[0]
        which = self.changes or self.site.rpartition("/")[2]
        words = (title, step, self.verb, plural, self.subresource, self.name, which)
        return slug("-".join(words).replace("-.", "-"))


def derive(behaviour: BaselineBehaviour) -> list[DerivedPlan]:
    stages = list(_stages(behaviour.baselines[0]))
    plans = [*_on_writes(behaviour, stages), *_on_children(behaviour.baselines, stages)]
    plans += _on_reads(behaviour.baselines, stages)
    plans += nodes_and_pods.for_check(behaviour.baselines)
    plans += real_pods.for_check(behaviour.baselines)
    plans += surroundings.for_check(behaviour)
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
        stage = _Stage(steps, is_last=steps is groups[-1])
        standing = list(baseline.up_to(stage.end_in(baseline)).standing())
        changes = {_asked_by(step, standing) for step in steps if not step.only_waits}
        yield dataclasses.replace(stage, is_a_repeat=bool(changes) and changes <= done)
        done |= changes


def _asked_by(step: Step, standing: list[Change]) -> str:
    """Two edits of one object have the same text, and are told apart by what they leave."""
    written = (change.object for change in standing if change.identity in step.objects)
    return f"{step.text} {[(obj.get('spec'), obj.get('data')) for obj in written]}"


def _on_writes(behaviour: BaselineBehaviour, stages: list[_Stage]) -> Iterator[DerivedPlan]:
    tried: set[_WriteSelector] = set()
    for stage in stages:
        quiet = _quiet_after(stage, behaviour.baselines)
        siblings: Counter[tuple[str, ...]] = Counter()
        for selector, writes in _kinds_of_write(behaviour, stage).items():
            changed_an_object = any(map(behaviour.changed_something, writes))
            has_a_sibling = siblings[selector.operation] > 0
            rank = ranks.penalty(has_a_sibling, not changed_an_object, not writes[0].for_workload)
            if stage.is_a_repeat and selector in tried:
                rank += ranks.REPEATED
            siblings[selector.operation] += 1
            tried.add(selector)
            match = selector.as_match(stage)
            refusal = {"inject": "refuse", "match": match, "quiet": quiet}
            faults = [("refuse", ranks.LIKELY, refusal)]
            # A lost reply and a crash matter only after a write that changes something.
            if changed_an_object:
                faults.append(("lose-reply", ranks.USUAL, fault("lost-reply", match, ONCE)))
                faults.append(("crash", ranks.USUAL, fault("crash", match, ONCE)))
            for title, base, spec in faults:
                name = selector.plan_name(title, stage)
                yield DerivedPlan(title, base + rank, (spec,), last_step=stage.last_step, name=name)


def _kinds_of_write(
    behaviour: BaselineBehaviour, stage: _Stage
) -> dict[_WriteSelector, list[Request]]:
    """The kinds that every baseline has, each with its writes in the first baseline."""

    def kinds_in(run: History) -> dict[_WriteSelector, list[Request]]:
        found: dict[_WriteSelector, list[Request]] = {}
        for write in stage.writes_in(run):
            whole = _WriteSelector(*behaviour.kind_of(write))
            by_change = (whole._replace(changes=changes) for changes in write.changes)
            by_site = (whole._replace(site=site) for site in write.sites or ())
            for selector in (whole, *by_change, *by_site):
                found.setdefault(selector, []).append(write)
        return found

    first, *others = map(kinds_in, behaviour.baselines)
    covered_requests: set[int] = set()
    alike: dict[object, list[_WriteSelector]] = {}
    for selector, writes in first.items():
        # No request gets plans under two kinds.
        if writes[0].id in covered_requests or not all(selector in other for other in others):
            continue
        covered_requests.add(writes[0].id)
        # Without call sites, web-0, web-1 and web-2 are taken to come from the same code.
        code = writes[0].sites or re.sub(r"\d+", "", selector.name)
        alike.setdefault((selector.operation, selector.changes, code), []).append(selector)
    # Later work depends on the first write of a loop, and nothing repairs the last.
    chosen = {selectors[end] for selectors in alike.values() for end in (0, -1)}
    return {selector: writes for selector, writes in first.items() if selector in chosen}


def _quiet_after(stage: _Stage, baselines: Sequence[History]) -> float:
    """Longer than any pause in the baselines, such as that in which a pod starts."""
    pauses = [0.0]
    for run in baselines:
        began, ended = stage.began_in(run), stage.end_in(run)
        changes = [c.t for c in run.of(Change) if began < c.t < ended and not c.background]
        pauses += [later - sooner for sooner, later in itertools.pairwise(changes)]
    return min(max(QUIET, math.ceil(max(pauses)) + 1.0), _MOST_QUIET)


def _on_reads(baselines: Sequence[History], stages: list[_Stage]) -> Iterator[DerivedPlan]:
    """One error, which the target may take for an answer."""
    tried: set[tuple[str, str, str]] = set()
    for stage in (stage for stage in stages if stage.number):
        first, *others = (_kinds_of_read(stage, run) for run in baselines)
        written = {write.key for write in stage.writes_in(baselines[0])}
        for kind in (kind for kind in first if all(kind in other for other in others)):
            verb, resource, site = kind
            match = {"verb": verb, "resource": resource} | ({"site": site} if site else {})
            words = (f"step{stage.number}", verb, resource.partition(".")[0], site.split("/")[-1])
            doubts = ranks.penalty(resource not in written, kind in tried, stage.is_a_repeat)
            tried.add(kind)
            yield DerivedPlan(
                "fail-read",
                ranks.USUAL + doubts,
                (fault("error", match, ONCE, status=500, start={"step": stage.number}),),
                last_step=stage.last_step,
                name=slug("-".join(("fail-read", *words))),
            )


def _kinds_of_read(stage: _Stage, run: History) -> list[tuple[str, str, str]]:
    """The verb, resource and line of each read that a write follows, unless it fills a cache."""
    began = stage.began_in(run)
    last_write = max((w.t for w in stage.writes_in(run) if w.for_workload), default=began)
    last_watch = {r.key: r.t for r in run.of(Request) if r.verb == "watch"}
    kinds = (
        (read.verb, read.key, next(iter(read.sites or ()), ""))
        for read in run.of(Request)
        if began < read.t < last_write and read.resource and not read.background
        if read.verb == "get" or (read.verb == "list" and last_watch.get(read.key, 0.0) < read.t)
    )
    return list(dict.fromkeys(kinds))


def _on_children(baselines: Sequence[History], stages: list[_Stage]) -> Iterator[DerivedPlan]:
    """Each child is tampered with after the last stage at whose end it exists."""
    roles, seen = Roles(baselines), set[tuple[str, str]]()
    siblings: Counter[tuple[str, ...]] = Counter()
    for stage in reversed(stages):
        first, *others = (_children_at(stage.end_in(run), run, roles) for run in baselines)
        for (resource, name), child in first.items():
            stem = resource, re.sub(r"\d+", "", name)
            if stem in seen or not all((resource, name) in other for other in others):
                continue
            seen.add(stem)
            owners = child.object["metadata"].get("ownerReferences", ())
            group = resource, *sorted(owner["kind"] for owner in owners)
            rank = ranks.penalty(siblings[group])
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
