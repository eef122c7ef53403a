"""A control is a baseline that also makes the writes that a scenario or a `user` fault added."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from reconverge.history.history import History
from reconverge.trial.case import Case
from reconverge.workload.steps import AnyStep, Settle, Wait


def case_for(case: Case, history: History, steps: Sequence[AnyStep]) -> Case | None:
    """The trial's steps and its user's writes, with no other fault. None if there is no such run.

    With no other fault in the trial itself, a control would only be the trial once more.
    """
    if not history.was_hindered or history.has_lasting_fault:
        return None
    adding = [fault for fault in case.plan.faults if fault.effect == "adds"]
    if len(adding) != len(history.fired("adds")) or any(fault.start.after for fault in adding):
        return None
    # A scenario may have read a UID from its own objects, which means nothing in another run.
    said = repr(steps)
    if any(uid in said for uid in history.lives):
        return None
    own = tuple(_for_any_run(step, history.header.namespace) for step in steps)
    return dataclasses.replace(case, own_steps=own)


def _for_any_run(step: AnyStep, namespace: str) -> AnyStep:
    if isinstance(step, Wait) and step.during_fault:
        return Settle()
    return step.model_copy(update=_with_placeholder(dict(step), namespace))


def _with_placeholder(value: Any, namespace: str) -> Any:
    if isinstance(value, dict):
        return {key: _with_placeholder(item, namespace) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_with_placeholder(item, namespace) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    return value.replace(namespace, "{namespace}") if isinstance(value, str) else value
