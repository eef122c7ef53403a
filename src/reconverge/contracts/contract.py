"""What every contract is, and what it reports."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, Self

from reconverge.base.documents import Model
from reconverge.history.history import History
from reconverge.history.records import Change
from reconverge.history.timeline import name_of
from reconverge.kube.conditions import Selector
from reconverge.kube.expectation import Awaited, Expectation, Resolve

Fact = tuple[str, str]


class _Moment(str):
    """Evidence that points at a time in the history."""

    t: float


@dataclass(frozen=True)
class Break:
    """A promise that was not kept."""

    contract: str
    sentence: str
    facts: tuple[Fact, ...] = ()
    """Labelled lines of evidence."""

    @property
    def at(self) -> float | None:
        """When it first shows."""
        return next((text.t for _, text in self.facts if isinstance(text, _Moment)), None)

    @property
    def text(self) -> str:
        return " ".join(
            [f"{self.contract}: {self.sentence}", *(f"{k}: {v}." for k, v in self.facts)]
        )


class Contract(Model):
    """A pure function of histories. Its fields are its settings."""

    name: ClassVar[str]
    by_default: ClassVar[bool] = False
    """Whether it applies to every workload unasked."""
    is_timed: ClassVar[bool] = True
    """Whether a slow machine alone could break it."""
    under_a_lasting_fault: ClassVar[Literal["silent", "applies", "decides"]] = "applies"
    """What it has to say if a fault never ends. One that `decides` says what should happen then."""

    _made: float = 0.0

    @abstractmethod
    def judge(self, history: History, baselines: Sequence[History]) -> Break | None:
        """A baseline is judged with no baselines."""

    def is_amiss(self, history: History, baselines: Sequence[History]) -> bool:
        """Whether the objects, as they now stand, are not as it promises. It has no deadline."""
        return False

    def stance(self) -> str:
        """`under_a_lasting_fault`, with its settings."""
        return self.under_a_lasting_fault

    def watch(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        """For a trial whose steps are done and whose faults have healed.

        The result tells, as the history grows, the time until which it must be recorded.
        """
        return lambda: 0.0

    def resolved(self, resolve: Resolve) -> Self:
        """With the names that a cluster gave to the objects that it is about."""
        return self

    def made_at(self, moment: float) -> Self:
        self._made = moment
        return self


class About(Contract):
    """A contract about one object, or about each of a kind."""

    of: str
    namespace: str = ""
    selector: Selector = ""

    def resolved(self, resolve: Resolve) -> Self:
        found = resolve(
            Awaited(
                wait=self.of, condition="create", namespace=self.namespace, selector=self.selector
            )
        )
        name = "/".join(filter(None, (found.resource, found.name)))
        return self.model_copy(
            update={"of": name, "namespace": found.namespace, "selector": found.selector}
        )

    def _expect(self, condition: str = "create") -> Expectation:
        resource, _, name = self.of.partition("/")
        return Expectation(resource, condition, self.namespace, name, self.selector)

    def _changes(self, history: History) -> Iterator[Change]:
        subject = self._expect()
        return (
            c
            for c in history.of(Change)
            if c.resource == subject.resource and subject.concerns(c.object)
        )


def first_shown(history: History, change: Change) -> Fact:
    version = change.object["metadata"].get("resourceVersion")
    where = f"{name_of(change)} {change.event} at resourceVersion {version}"
    return shown_at(history, change.t, where)


def shown_at(history: History, t: float, what: str) -> Fact:
    moment = _Moment(f"{history.clock(t):.1f} s, {what}")
    moment.t = t
    return "first shown", moment


def on_each_change(history: History, compute: Callable[[], float]) -> Callable[[], float]:
    """A `watch` that is worked out again only when an object changes or a fault heals."""
    seen, answer = None, 0.0

    def until() -> float:
        nonlocal seen, answer
        if seen != (now := (len(history.of(Change)), history.healed())):
            seen, answer = now, compute()
        return answer

    return until
