"""The contracts by name, and the contracts that a history is judged by."""

from collections.abc import Mapping
from typing import Any

from reconverge.base.errors import unknown
from reconverge.history.history import History
from reconverge.history.records import ContractAdded, Waiver
from reconverge.judge.contracts.backs_off import BacksOff
from reconverge.judge.contracts.contract import Contract
from reconverge.judge.contracts.converges import Converges
from reconverge.judge.contracts.ex_leader_stops import ExLeaderStops
from reconverge.judge.contracts.expression import Expression
from reconverge.judge.contracts.fails_by import FailsBy
from reconverge.judge.contracts.function import Function
from reconverge.judge.contracts.hides_secrets import HidesSecrets
from reconverge.judge.contracts.keeps_data import KeepsData
from reconverge.judge.contracts.keeps_listening import KeepsListening
from reconverge.judge.contracts.leaves_alone import LeavesAlone
from reconverge.judge.contracts.monotonic import Monotonic
from reconverge.judge.contracts.never import Never
from reconverge.judge.contracts.no_duplicates import NoDuplicates
from reconverge.judge.contracts.no_harmful_states import NoHarmfulStates
from reconverge.judge.contracts.no_orphans import NoOrphans
from reconverge.judge.contracts.on_data import KeepsWrites, OnePrimary, TakesWrites
from reconverge.judge.contracts.pods_answer import PodsAnswer
from reconverge.judge.contracts.quiesces import Quiesces
from reconverge.judge.contracts.recreates import Recreates
from reconverge.judge.contracts.reports_trouble import ReportsTrouble
from reconverge.judge.contracts.restores import Restores
from reconverge.judge.contracts.same_end_state import SameEndState
from reconverge.judge.contracts.stays_settled import StaysSettled
from reconverge.judge.contracts.stays_up import StaysUp

KINDS: dict[str, type[Contract]] = {
    kind.name: kind
    for kind in (
        Converges,
        SameEndState,
        NoDuplicates,
        NoOrphans,
        Quiesces,
        KeepsData,
        NoHarmfulStates,
        BacksOff,
        StaysUp,
        HidesSecrets,
        KeepsListening,
        StaysSettled,
        ExLeaderStops,
        Restores,
        PodsAnswer,
        KeepsWrites,
        TakesWrites,
        OnePrimary,
        Monotonic,
        FailsBy,
        Recreates,
        LeavesAlone,
        Never,
        ReportsTrouble,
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
    fix = "For one of your own, add `always`, `in_the_end` or `python`"
    raise ValueError(f"{unknown('contract', name, KINDS)} {fix}")


def is_default(name: str) -> bool:
    return name in KINDS and (KINDS[name].by_default or bool(KINDS[name].comes_with))


def promised(history: History) -> list[Contract | Waiver]:
    """Each contract of a history, and each waiver that has taken the place of a contract."""
    found: list[Contract | Waiver] = []
    for record in (
        record for record in history.records if isinstance(record, ContractAdded | Waiver)
    ):
        if isinstance(record, Waiver) or is_default(record.contract):
            found = [entry for entry in found if _name_of(entry) != record.contract]
        if isinstance(record, Waiver):
            found.append(record)
        else:
            kind = kind_of(record.contract, record.settings)
            found.append(kind.model_validate(record.settings).made_at(record.t, record.reason))
    return found


def in_force(history: History) -> list[Contract]:
    """The contracts that a history is to be judged by."""
    contracts = (entry for entry in promised(history) if isinstance(entry, Contract))
    return [contract for contract in contracts if not contract.why_skipped(history)]


def _name_of(entry: Contract | Waiver) -> str:
    return entry.contract if isinstance(entry, Waiver) else entry.name
