"""What every contract is, and what it reports."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from reconverge.base.documents import Model
from reconverge.history.history import History


@dataclass(frozen=True)
class Break:
    """A promise that was not kept."""

    contract: str
    sentence: str
    facts: tuple[tuple[str, str], ...] = ()
    """Labelled lines of evidence."""

    @property
    def text(self) -> str:
        return " ".join(
            [f"{self.contract}: {self.sentence}", *(f"{k}: {v}." for k, v in self.facts)]
        )


class Contract(Model):
    """A pure function of histories. Its fields are its settings."""

    name: ClassVar[str]

    @abstractmethod
    def judge(self, history: History, baselines: Sequence[History]) -> Break | None:
        """A baseline is judged with no baselines."""

    @abstractmethod
    def watch(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        """For a trial whose steps are done and whose faults have healed.

        The result tells, as the history grows, the time until which it must be recorded.
        """
