"""A plan as the engine knows it: its faults, its kind and how likely it is to show a bug."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import yaml

from reconverge.base import documents
from reconverge.base.files import slug
from reconverge.explore.plans import ranks
from reconverge.faults.plan import NONE, Plan

Spec = dict[str, Any]
"""A fault, as a plan file has it."""

ONCE = {"count": 1}
A_WHILE = {"duration": 3}
CATALOGUE = "catalogue"
"""The kind of the plans that somebody wrote."""
_SPELT_OUT = 3


def fault(inject: str, match: Spec, end: Spec | str, **keys: object) -> Spec:
    return {"inject": inject, **keys, "match": match, "end": end}


@dataclass(frozen=True)
class DerivedPlan:
    kind: str
    rank: int
    faults: tuple[Spec, ...]
    workload: str = ""
    last_step: int | None = None
    name: str = ""
    """By default, its kind and its key."""
    may_share: bool = False
    """Whether it is one refused request, which `sharing.py` can judge beside others."""

    @classmethod
    def of(cls, plan: Plan, workload: str) -> Self:
        faults = tuple(fault.as_written() for fault in plan.faults)
        rank = ranks.USUAL if faults else ranks.LIKELY - 1
        return cls(CATALOGUE, rank, faults, workload, plan.last_step, plan.name)

    @functools.cached_property
    def key(self) -> str:
        text = json.dumps([self.workload, self.faults, self.last_step], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:8]

    @functools.cached_property
    def plan(self) -> Plan:
        name = slug(f"{self.kind}-{self.key}") if self.faults or self.last_step else NONE
        keys = {"name": self.name or name, "faults": self.faults, "last_step": self.last_step}
        return documents.build(Plan, keys, "a derived plan")

    @property
    def text(self) -> str:
        return ", then ".join(fault.describe() for fault in self.plan.faults) or "no fault"

    @property
    def brief(self) -> str:
        """For a line of progress."""
        return self.text if len(self.faults) <= _SPELT_OUT else f"{len(self.faults)} faults"

    @property
    def places(self) -> set[str]:
        """What its faults act on. Failures that look alike but differ in this are kept apart."""
        return set(filter(None, map(_place, self.faults)))

    @property
    def injected(self) -> list[str]:
        return [spec["inject"] for spec in self.faults]

    @property
    def undoes_a_change(self) -> bool:
        return any(fault.effect == "undoes" for fault in self.plan.faults)

    def having(self, faults: Iterable[Spec]) -> Self:
        return dataclasses.replace(self, faults=tuple(faults), name="", may_share=False)

    def as_file(self) -> str:
        document = {"description": self.text, "faults": self.faults}
        ending = {"last_step": self.last_step} if self.last_step else {}
        # Through JSON, so that YAML writes no alias for a part that two faults share.
        plain = json.loads(json.dumps(document | ending))
        return yaml.safe_dump(plain, sort_keys=False, default_flow_style=None, width=100)


def _place(fault: Spec) -> str:
    """Empty for a fault on the whole target."""
    inject, match = fault["inject"], fault.get("match", {})
    if inject in ("delete", "upgrade", "stale-restart"):
        return str(inject)
    if inject.startswith(("node-", "pod-")):
        return str(inject)
    if "object" in fault:
        return f"edits {fault['object']}"
    if service := fault.get("service") or match.get("service"):
        return f"service {service}"
    if inject.startswith("registry"):
        return f"registry {match.get('repository')}"
    return _on_a_resource(inject, match) if "resource" in match else ""


def _on_a_resource(inject: str, match: Spec) -> str:
    if inject.startswith("watch"):
        # The other watch faults all make a cache stale. A silent watch tests time-outs instead.
        return f"{'dead watch' if inject == 'watch-silent' else 'events'} {match['resource']}"
    verbs = match.get("verb", ())
    if isinstance(verbs, str):
        verbs = [verbs]
    reads = set(verbs) & {"get", "list", "watch"}
    return f"{'reads' if reads else 'writes'} {match['resource']}"
