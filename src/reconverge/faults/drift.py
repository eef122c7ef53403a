"""The `drift` family: somebody deletes or edits what the target manages."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from reconverge.base.documents import Texts
from reconverge.faults.fault import DriftFault
from reconverge.faults.given import FaultActions
from reconverge.history.history import History
from reconverge.history.records import Change, ContractAdded


def _one_of_each(history: History, subjects: Texts) -> Iterator[Change]:
    """The oldest object that the target created and that still exists, for each subject."""
    standing = {change.uid for change in history.standing()}
    for subject in subjects:
        yield from [c for c in history.created(subject) if c.uid in standing][:1]


class Deletion(DriftFault):
    """Deletes an object of each kind in `of`; without it, of each that the target recreates."""

    inject = "delete"
    of: Texts = ()

    def describe(self) -> str:
        return f"{', '.join(self.of) or 'a managed object of each kind'} deleted"

    def affected(self, history: History) -> Iterator[Change]:
        promised = (
            p.settings["of"] for p in history.of(ContractAdded) if p.contract == "recreates"
        )
        return _one_of_each(history, self.of or tuple(promised))

    def apply_to(self, change: Change, actions: FaultActions) -> None:
        actions.delete(change)


class Edit(DriftFault):
    """Applies a merge patch to an object of each kind in `of`."""

    inject = "edit"
    of: Texts = Field(min_length=1)
    changes: dict[str, Any] = Field(alias="with")

    def describe(self) -> str:
        return f"{', '.join(self.of)} edited"

    def affected(self, history: History) -> Iterator[Change]:
        return _one_of_each(history, self.of)

    def apply_to(self, change: Change, actions: FaultActions) -> None:
        actions.patch(change, self.changes)
