"""Plans on the simulated node: a node is lost or drained, or a pod ends in one of its many ways."""

import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from reconverge.base.files import slug
from reconverge.explore.plans import ranks
from reconverge.explore.plans.derived_plan import A_WHILE, ONCE, DerivedPlan, Spec
from reconverge.history.history import History
from reconverge.history.records import READS, SIMULATED, Backdrop, Change, Request, Step
from reconverge.judge.compare.authorship import Roles, owners_of
from reconverge.kube import pods
from reconverge.kube.resources import NODES, PODS

_ABOUT_PODS = (PODS.key, NODES.key, "endpoints", "endpointslices.discovery.k8s.io")
_MOST_SORTS_IN_A_CHECK = 2
# Kubernetes' own controllers may not replace a Succeeded pod before this minor release.
_REPLACES_SUCCEEDED = 29

_ON_A_NODE: dict[str, tuple[Spec, ...]] = {
    "drain-node": ({"inject": "node-drain", "end": A_WHILE},),
    "reboot-node": ({"inject": "node-reboot", "end": A_WHILE},),
    "lose-node": ({"inject": "node-silent", "evicts": True, "end": A_WHILE},),
    "silence-node": ({"inject": "node-silent", "end": A_WHILE},),
    "delete-node": ({"inject": "node-delete"},),
}
_EVICTION: Spec = {"inject": "pod-evict", "end": ONCE}
# These leave the pod behind, for its owner to replace.
_LEAVING_REMAINS: dict[str, tuple[Spec, ...]] = {
    "succeed-pod": ({"inject": "pod-shutdown", "phase": "Succeeded", "end": ONCE},),
    "fail-pod": ({"inject": "pod-fail", "end": ONCE},),
    "shut-down-pod": ({"inject": "pod-shutdown", "end": ONCE},),
}
_ON_A_POD: dict[str, tuple[Spec, ...]] = _LEAVING_REMAINS | {
    "hold-pod": ({"inject": "pod-stuck", "end": A_WHILE}, _EVICTION),
    "restart-pod": ({"inject": "pod-restart", "end": A_WHILE | ONCE},),
    "evict-pod": (_EVICTION,),
}
_FULL: Spec = {"inject": "pod-unschedulable", "end": A_WHILE}


class _Moment(NamedTuple):
    """One at which pods run, and the workload has waited for the target."""

    step: Step | None
    """The one that comes next. None at the end."""
    running: list[Change]

    @property
    def before_the_step(self) -> tuple[object, int | None]:
        """A fault's `start`, and the plan's `last_step`."""
        return ({"step": self.step.number} if self.step else "done"), None

    @property
    def as_the_end(self) -> tuple[object, int | None]:
        """The same, with no further step that could hide a bug."""
        return "done", self.step.number - 1 if self.step else None


def for_check(baselines: Sequence[History]) -> list[DerivedPlan]:
    """The likeliest, by what the target reads."""
    work = _PodsOfTheWork(baselines)
    if not work.moments:
        return []
    last, reads_nodes = work.moments[-1], NODES.key in work.read
    titles = ["drain-node"]
    if work.read.intersection(_ABOUT_PODS):
        titles += ["succeed-pod", "hold-pod", "reboot-node", "fail-pod"]
    if reads_nodes:
        titles.append("lose-node")
    plans: list[DerivedPlan] = []
    for title in titles:
        most = _MOST_SORTS_IN_A_CHECK if title in _ON_A_POD else 1
        plans += itertools.islice(work.plans(title, last, *last.as_the_end), most)
    if reads_nodes:
        # What the next step asks for must be done on the other nodes.
        first = work.moments[0]
        deletions = work.plans("delete-node", first, *first.before_the_step)
        plans += [dataclasses.replace(plan, rank=ranks.LIKELY) for plan in deletions][:1]
    return plans


def for_explore(baselines: Sequence[History]) -> Iterator[DerivedPlan]:
    """Each fault on each sort of pod, before each step and at the end. Some are `for_check`'s."""
    work = _PodsOfTheWork(baselines)
    known = {plan.key for plan in for_check(baselines)}
    for moment, title in itertools.product(work.moments, _ON_A_NODE | _ON_A_POD):
        times = [moment.before_the_step]
        if moment is work.moments[-1] and moment.step:
            times.append(moment.as_the_end)
        for plan in (plan for time in times for plan in work.plans(title, moment, *time)):
            if plan.key not in known:
                yield dataclasses.replace(plan, name="", rank=plan.rank + 1)
    if not work.is_concerned:
        return
    for step, changes in work.by_step():
        start = {"start": {"step": step.number}}
        if any(change.event == "ADDED" and not pods.node_of(change.object) for change in changes):
            yield DerivedPlan("pod-ends", ranks.USUAL, (_FULL | start,))
        if any(change.object["metadata"].get("deletionGracePeriodSeconds") for change in changes):
            stuck = {"inject": "pod-stuck", "end": A_WHILE}
            yield DerivedPlan("pod-ends", ranks.USUAL, (stuck | start,))


class _PodsOfTheWork:
    def __init__(self, baselines: Sequence[History]) -> None:
        self._first = first = baselines[0]
        self._baselines = baselines
        self._made = {change.uid for change in first.created()}
        asks = (ask for ask in first.of(Request) if ask.verb in READS and not ask.background)
        self.read = {ask.key for ask in asks}
        self.is_concerned = first.header.cluster == SIMULATED and any(
            self._concerns_the_target(life[0])
            for life in first.lives.values()
            if life[0].resource == PODS.key
        )
        self.moments = list(self._moments()) if self.is_concerned else []

    def plans(
        self, title: str, moment: _Moment, start: object, last_step: int | None
    ) -> Iterator[DerivedPlan]:
        """One for each sort of pod that the fault may take."""
        releases = (backdrop.kubernetes for backdrop in self._first.of(Backdrop))
        is_old = any(int(r.split(".")[1]) < _REPLACES_SUCCEEDED for r in releases if r)
        if title == "succeed-pod" and is_old:
            return
        if title in _ON_A_NODE:
            # Which pods share a node is chance.
            is_harmless = all(map(self._is_replaceable, moment.running))
            if not is_harmless or self._is_written(NODES.key):
                return
        kind, specs = "nodes" if title in _ON_A_NODE else "pod-ends", _ON_A_NODE | _ON_A_POD
        for number, (name, pod) in enumerate(self._sorts(moment).items()):
            if title in _LEAVING_REMAINS and self._waits_for_its_remains(pod):
                continue
            aim = {"match": {"name": name}, "start": start}
            derived = DerivedPlan(
                kind,
                ranks.USUAL + ranks.penalty(number),
                tuple(spec | aim for spec in specs[title]),
                last_step=last_step,
                name=slug(f"{title}-{name}"),
            )
            if not derived.plan.why_untouched(self._first):
                yield derived

    def by_step(self) -> Iterator[tuple[Step, list[Change]]]:
        """Each step that changes something, with the changes to pods until the next."""
        acting = [step for step in self._first.of(Step) if not step.only_waits]
        changes = [change for change in self._first.of(Change) if change.resource == PODS.key]
        ends = [*(step.t for step in acting[1:]), self._first.end]
        for step, end in zip(acting, ends, strict=False):
            yield step, [change for change in changes if step.t <= change.t < end]

    def _moments(self) -> Iterator[_Moment]:
        """A command, or a step that writes a pod, could fail merely because the pod is gone."""
        steps = self._first.of(Step)
        following = [b for a, b in itertools.pairwise(steps) if a.only_waits and not b.only_waits]
        for step in (*following, None):
            later = steps[step.number - 1 :] if step else ()
            if any(s.action in ("run", "suite") or _writes(s, PODS.key) for s in later):
                continue
            then = self._first.up_to(step.t) if step else self._first
            standing = (change for change in then.standing() if change.resource == PODS.key)
            if running := [change for change in standing if pods.is_running(change.object)]:
                yield _Moment(step, running)

    def _sorts(self, moment: _Moment) -> dict[str, Change]:
        """One pod of each, by a pattern for its name. Those that the target made are first."""
        roles, found = Roles(self._baselines), dict[str, tuple[str, Change]]()
        for pod in sorted(moment.running, key=lambda c: (c.uid not in self._made, c.identity)):
            if self._is_replaceable(pod) and self._concerns_the_target(pod):
                name = self._pattern_for(pod, roles)
                found.setdefault(re.sub(r"\d+", "", name), (name, pod))
        return dict(found.values())

    def _pattern_for(self, pod: Change, roles: Roles) -> str:
        """A pod's name begins with its owner's, which may be generated anew in each run too."""
        lives, line = self._first.lives, [pod]
        while (owner := next((u for u in owners_of(line[-1]) if u in lives), None)) and len(
            line
        ) < 5:
            line.append(lives[owner][-1])
        patterns = (re.sub(r"\{[^}]*\}|-\?$", "*", roles.of(self._first, c)[1]) for c in line)
        own, *above = patterns
        fitting = (pattern for pattern in above if fnmatchcase(pod.identity[2], pattern))
        return min((own, *fitting), key=len)

    def _is_replaceable(self, pod: Change) -> bool:
        """Nobody makes the user's own pod again, and a task may rightly fail with its pod."""
        has_a_maker = pod.uid in self._made or bool(owners_of(pod))
        return has_a_maker and pod.object["spec"].get("restartPolicy") == "Always"

    def _concerns_the_target(self, change: Change, depth: int = 5) -> bool:
        """Whether it reads pods, or something that reports on this one."""
        if self.read.intersection((*_ABOUT_PODS, change.resource)):
            return True
        lives = self._first.lives
        owners = (lives[uid][-1] for uid in owners_of(change) if uid in lives and depth)
        return any(self._concerns_the_target(owner, depth - 1) for owner in owners)

    def _is_written(self, resource: str) -> bool:
        return any(_writes(step, resource) for step in self._first.of(Step))

    def _waits_for_its_remains(self, pod: Change) -> bool:
        """A wait for every pod is also for one that has ended, unless its name is used again."""
        owners = pod.object["metadata"].get("ownerReferences", ())
        if any(owner["kind"] in ("StatefulSet", "DaemonSet") for owner in owners):
            return False
        awaited = (step.expects for step in self._first.of(Step) if step.expects)
        return any(wait.resource == PODS.key and not wait.name for wait in awaited)


def _writes(step: Step, resource: str) -> bool:
    return any(identity[0] == resource for identity in step.objects)
