"""What a target file says under `contracts`, and the contracts that this gives one trial."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import PlainValidator

from reconverge.base.documents import Model, Texts, one_of_several
from reconverge.base.errors import unknown
from reconverge.faults.plan import KINDS as FAULTS
from reconverge.faults.plan import Plan
from reconverge.judge.contracts.catalogue import KINDS, is_default, kind_of
from reconverge.judge.contracts.recreates import Recreates


class Scope(Model):
    name: str
    reason: str = ""
    drop: bool = False
    plans: Texts = ()
    """The entry applies only under these plans. `workloads` and `versions` limit it likewise."""
    workloads: Texts = ()
    versions: Texts = ()
    faults: Texts = ()
    """Only under a plan that injects one of these, such as `pod-lose-volume`."""
    while_failing: Texts = ()
    """Only under a fault that never ends, on one of these repositories or resources."""


@dataclass(frozen=True)
class _Clause:
    """One entry under `contracts`: it adds a contract, tunes a default one, or drops one."""

    scope: Scope
    settings: dict[str, Any]


def _read(data: Any) -> _Clause:
    if not isinstance(data, dict):
        raise ValueError("write a contract as a mapping with `name` and its keys")
    scope = Scope.model_validate({k: v for k, v in data.items() if k in Scope.model_fields})
    settings = {k: v for k, v in data.items() if k not in Scope.model_fields}
    kind = kind_of(scope.name, settings)
    for fault in set(scope.faults) - set(FAULTS):
        raise ValueError(f"faults: {unknown('fault', fault, FAULTS)}")
    if scope.name not in KINDS:
        settings |= {"title": scope.name, "written_at": getattr(data, "where", "")}
    if settings or not scope.drop:
        kind.model_validate(settings)
    if (scope.drop or is_default(scope.name)) and not scope.reason:
        raise ValueError(
            f"say why {scope.name} is {'dropped' if scope.drop else 'tuned'}. Add `reason`"
        )
    return _Clause(scope, settings)


Clause = Annotated[_Clause, PlainValidator(_read), one_of_several("Clause")]


@dataclass(frozen=True)
class Selection:
    """The contracts of one trial."""

    chosen: list[tuple[str, dict[str, Any]]]
    """The name and the settings of each."""
    dropped: dict[str, str]
    """The reason for each that the target file drops."""
    reasons: dict[str, str]
    """The reason for each one's `ignore`."""


def select(
    clauses: Sequence[Clause],
    recreates: Sequence[str],
    *,
    has: Sequence[str],
    plan: Plan,
    workload: str,
    version: str,
) -> Selection:
    """`has` is what the target has, of the things that some contracts come with."""
    dropped, reasons = {}, {}
    found: list[tuple[str, dict[str, Any]]] = [
        (name, {}) for name, kind in KINDS.items() if kind.by_default or kind.comes_with in has
    ]
    found += [(Recreates.name, {"of": what}) for what in recreates]
    for clause in clauses:
        scope = clause.scope
        asked = (
            ({plan.name}, scope.plans),
            ({workload}, scope.workloads),
            ({version}, scope.versions),
            ({fault.inject for fault in plan.faults}, scope.faults),
            (plan.lasting_subjects, scope.while_failing),
        )
        if any(wanted and ours.isdisjoint(wanted) for ours, wanted in asked):
            continue
        if "ignore" in clause.settings:
            reasons[scope.name] = scope.reason
        if scope.drop:
            dropped[scope.name] = scope.reason
            named = clause.settings.items()
            found = [(n, s) for n, s in found if not (n == scope.name and named <= s.items())]
        elif is_default(scope.name):
            found = [(n, s | clause.settings if n == scope.name else s) for n, s in found]
        else:
            found.append((scope.name, clause.settings))
    return Selection(found, dropped, reasons)
