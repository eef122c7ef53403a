"""A plan that was derived from the baselines."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from reconverge.base import documents
from reconverge.base.files import slug
from reconverge.faults.plan import NONE, Plan

Spec = dict[str, Any]
"""A fault, as a plan file has it."""

ONCE = {"count": 1}
A_WHILE = {"duration": 3}
_SPELT_OUT = 3


def fault(inject: str, match: Spec, end: Spec | str, **keys: object) -> Spec:
    return {"inject": inject, **keys, "match": match, "end": end}


@dataclass(frozen=True)
class DerivedPlan:
    workload: str
    kind: str
    faults: tuple[Spec, ...]
    rank: int = 0
    """The lowest are the most likely to show a bug. See `ranks.py`."""
    company: int = 1
    """How many plans of its kind may share a trial."""
    follows: str = ""
    """The key of a plan whose verdict stands for this one too."""
    like: str = ""
    """If it is set, a pass stands only once some other plan with this label has passed as well."""
    unless_changes: str = ""
    """If it is set, a pass stands only if this resource did not change before that plan healed."""
    back_off: str = ""
    """Whose retries it slows by seconds, if any. Two faults with one value would add up."""

    @functools.cached_property
    def key(self) -> str:
        text = json.dumps([self.workload, self.faults], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:8]

    @functools.cached_property
    def plan(self) -> Plan:
        name = slug(f"{self.kind}-{self.key}") if self.faults else NONE
        return documents.build(Plan, {"name": name, "faults": self.faults}, "a derived plan")

    @property
    def text(self) -> str:
        return ", then ".join(fault.describe() for fault in self.plan.faults) or "no fault"

    @property
    def brief(self) -> str:
        """For a line of progress."""
        return self.text if len(self.faults) <= _SPELT_OUT else f"{len(self.faults)} faults"

    @property
    def places(self) -> set[str]:
        """What its faults act on. Failures that look alike but differ in this are kept apart.

        A fault on the whole target has no place.
        """
        return set(filter(None, map(_place, self.faults)))

    @property
    def injected(self) -> list[str]:
        return [each["inject"] for each in self.faults]

    @property
    def undoes_a_change(self) -> bool:
        return bool({"revert", "recreate"} & set(self.injected))

    def having(self, faults: Iterable[Spec]) -> "DerivedPlan":
        return DerivedPlan(self.workload, self.kind, tuple(faults), self.rank)


@dataclass(frozen=True)
class Draft:
    """A plan as a rule gives it, before it has a workload."""

    kind: str
    rank: int
    faults: tuple[Spec, ...]
    company: int = 1
    follows: "Draft | None" = None
    like: str = ""
    unless_changes: str = ""
    back_off: str = ""

    def implied_by(self, other: "Draft", *, like: str = "", unless_changes: str = "") -> "Draft":
        return dataclasses.replace(self, follows=other, like=like, unless_changes=unless_changes)

    def on(self, workload: str) -> DerivedPlan:
        follows = self.follows.on(workload).key if self.follows else ""
        conditions = follows, self.like, self.unless_changes, self.back_off
        return DerivedPlan(workload, self.kind, self.faults, self.rank, self.company, *conditions)


def _place(fault: Spec) -> str:
    inject, match = fault["inject"], fault.get("match", {})
    if inject in ("delete", "upgrade", "stale-restart"):
        return str(inject)
    if inject in ("revert", "recreate"):
        return f"edits {fault['object']}"
    if service := fault.get("service") or match.get("service"):
        return f"service {service}"
    if inject.startswith("registry"):
        return f"registry {match.get('repository')}"
    if inject.startswith("watch"):
        # The other watch faults all make a cache stale. A silent watch tests time-outs instead.
        what = "dead watch" if inject == "watch-silent" else "events"
        return f"{what} {match.get('resource')}"
    verbs = match.get("verb", ())
    reads = {*([verbs] if isinstance(verbs, str) else verbs)} & {"get", "list", "watch"}
    return f"{'reads' if reads else 'writes'} {match.get('resource')}" if verbs else ""
