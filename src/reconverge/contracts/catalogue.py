"""The contracts by name, and a target file's adjustments to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import PlainValidator

from reconverge.base.documents import Model, Texts
from reconverge.base.errors import unknown
from reconverge.contracts.contract import Contract
from reconverge.contracts.converges import Converges
from reconverge.contracts.quiesces import Quiesces

KINDS: dict[str, type[Contract]] = {kind.name: kind for kind in (Converges, Quiesces)}

Settings = dict[str, dict[str, Any]]


class _Scope(Model):
    name: str
    reason: str
    plans: Texts = ()
    drop: bool = False


@dataclass(frozen=True)
class _Adjustment:
    scope: _Scope
    settings: dict[str, Any]


def _read(data: Any) -> _Adjustment:
    if not isinstance(data, dict):
        raise ValueError("write a contract as a mapping with `name` and `reason`")
    scope = _Scope.model_validate({k: v for k, v in data.items() if k in _Scope.model_fields})
    if scope.name not in KINDS:
        raise ValueError(unknown("contract", scope.name, KINDS))
    tuned = KINDS[scope.name].model_validate(
        {k: v for k, v in data.items() if k not in _Scope.model_fields}
    )
    return _Adjustment(scope, tuned.model_dump(exclude_unset=True))


Adjustment = Annotated[_Adjustment, PlainValidator(_read)]


def settings_for(plan: str, adjustments: Sequence[Adjustment]) -> Settings:
    """Every setting of every contract that applies, as a history's header keeps them."""
    chosen = {name: kind().model_dump() for name, kind in KINDS.items()}
    for adjustment in adjustments:
        scope = adjustment.scope
        if scope.name in chosen and (not scope.plans or plan in scope.plans):
            chosen[scope.name] |= adjustment.settings
            if scope.drop:
                del chosen[scope.name]
    return chosen


def build(settings: Mapping[str, Mapping[str, Any]]) -> list[Contract]:
    return [KINDS[name].model_validate(values) for name, values in settings.items()]
