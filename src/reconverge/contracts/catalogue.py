"""The contracts by name, and what a target file says about them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import PlainValidator

from reconverge.base.documents import Model, Texts, one_of_several
from reconverge.base.errors import unknown
from reconverge.contracts.backs_off import BacksOff
from reconverge.contracts.contract import Contract
from reconverge.contracts.converges import Converges
from reconverge.contracts.ex_leader_stops import ExLeaderStops
from reconverge.contracts.expression import Expression
from reconverge.contracts.fails_by import FailsBy
from reconverge.contracts.function import Function
from reconverge.contracts.hides_secrets import HidesSecrets
from reconverge.contracts.keeps_data import KeepsData
from reconverge.contracts.keeps_listening import KeepsListening
from reconverge.contracts.leaves_alone import LeavesAlone
from reconverge.contracts.monotonic import Monotonic
from reconverge.contracts.never import Never
from reconverge.contracts.no_duplicates import NoDuplicates
from reconverge.contracts.no_harmful_states import NoHarmfulStates
from reconverge.contracts.no_orphans import NoOrphans
from reconverge.contracts.quiesces import Quiesces
from reconverge.contracts.recreates import Recreates
from reconverge.contracts.reports_trouble import ReportsTrouble
from reconverge.contracts.restores import Restores
from reconverge.contracts.same_end_state import SameEndState
from reconverge.contracts.stays_up import StaysUp
from reconverge.faults.plan import Plan
from reconverge.history.history import History
from reconverge.history.records import ContractAdded, Waiver

KINDS: dict[str, type[Contract]] = {
    kind.name: kind
    for kind in (
        *(Converges, SameEndState, NoDuplicates, NoOrphans, Quiesces),
        *(KeepsData, NoHarmfulStates, BacksOff, StaysUp, HidesSecrets, KeepsListening),
        *(ExLeaderStops, Restores),
        *(Monotonic, FailsBy, Recreates, LeavesAlone, Never, ReportsTrouble),
    )
}


USERS_KINDS: dict[str, type[Contract]] = {
    "always": Expression,
    "in_the_end": Expression,
    "python": Function,
}
"""The contracts that a user writes and names, by the key that tells each."""


def kind_of(name: str, settings: Mapping[str, Any]) -> type[Contract]:
    """Raises ValueError if there is none."""
    own = (kind for key, kind in USERS_KINDS.items() if settings.get(key))
    if kind := KINDS.get(name) or next(own, None):
        return kind
    mend = "For one of your own, add `always`, `in_the_end` or `python`"
    raise ValueError(f"{unknown('contract', name, KINDS)} {mend}")


def is_default(name: str) -> bool:
    return name in KINDS and KINDS[name].by_default


class Scope(Model):
    name: str
    reason: str = ""
    drop: bool = False
    plans: Texts = ()
    workloads: Texts = ()
    versions: Texts = ()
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
    if scope.name not in KINDS:
        settings |= {"title": scope.name, "written_at": getattr(data, "where", "")}
    if settings or not scope.drop:
        kind.model_validate(settings)
    if (scope.drop or kind.by_default) and not scope.reason:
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
    clauses: Sequence[Clause], recreates: Sequence[str], *, plan: Plan, workload: str, version: str
) -> Selection:
    dropped, reasons = {}, {}
    found: list[tuple[str, dict[str, Any]]] = [
        (name, {}) for name, kind in KINDS.items() if kind.by_default
    ]
    found += [(Recreates.name, {"of": what}) for what in recreates]
    for clause in clauses:
        scope = clause.scope
        asked = (
            ({plan.name}, scope.plans),
            ({workload}, scope.workloads),
            ({version}, scope.versions),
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


def promised(history: History) -> list[Contract | Waiver]:
    """Each contract of a history, and each waiver that still stands in the place of one."""
    found: list[Contract | Waiver] = []
    for record in (each for each in history.records if isinstance(each, ContractAdded | Waiver)):
        if isinstance(record, Waiver) or is_default(record.contract):
            found = [each for each in found if _name_of(each) != record.contract]
        if isinstance(record, Waiver):
            found.append(record)
        else:
            kind = kind_of(record.contract, record.settings)
            found.append(kind.model_validate(record.settings).made_at(record.t, record.reason))
    return found


def in_force(history: History) -> list[Contract]:
    """The contracts that a history is to be judged by."""
    contracts = (each for each in promised(history) if isinstance(each, Contract))
    return [contract for contract in contracts if not contract.why_skipped(history)]


def _name_of(entry: Contract | Waiver) -> str:
    return entry.contract if isinstance(entry, Waiver) else entry.name
