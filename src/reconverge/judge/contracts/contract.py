"""The base classes of the contracts."""

import dataclasses
import difflib
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import ClassVar, Literal, Self

from reconverge.base.documents import Model
from reconverge.history.data import primary
from reconverge.history.history import History
from reconverge.history.records import Change, Skip, StepEnd
from reconverge.history.timeline import name_of
from reconverge.judge.compare.excuses import Excuse, Excuses
from reconverge.judge.contracts.outcome import ContractViolation, Outcome
from reconverge.kube.conditions import Selector
from reconverge.kube.expectation import Awaited, Expectation, Resolve

OWN_WRITES = "the scenario or a fault made writes of its own, and no baseline did the same work."
STOPPED = "the workload did not run to its end."


class Contract(Model):
    """A pure function of histories. Its fields are its settings.

    List a new class in `catalogue.KINDS`. To support `ignore`, declare a field of that name, set
    each violation's `ignore`, and return `_outcome(...)`.
    """

    name: ClassVar[str]
    by_default: ClassVar[bool] = False
    """Whether it applies to every workload unless it is dropped."""
    comes_with: ClassVar[str] = ""
    """If given, it applies in that way to a target that has this, such as `data`."""
    under_a_lasting_fault: ClassVar[Literal["skipped", "applies", "decides"]] = "applies"
    """Under a fault that never ends: it is skipped, applies as usual, or says what must happen."""
    judges_tampering: ClassVar[bool] = False
    """Whether it applies after a `tamper`. A target may rightly end otherwise then."""

    _made: float = 0.0
    _reason: str = ""

    @abstractmethod
    def judge(self, history: History, baselines: Sequence[History]) -> Outcome:
        """The outcome for `history`, which may be cut short. A baseline gets no `baselines`."""

    @property
    def subject(self) -> str:
        """What tells it from other contracts of its kind in one trial."""
        return ""

    def reads_each_version_of(self, resource: str) -> bool:
        """Whether it may look at the content of such an object's earlier versions.

        If so, it cannot be judged on a history in which such versions were too large to keep.
        """
        return False

    def is_broken_now(self, history: History, baselines: Sequence[History]) -> bool:
        """Whether the objects, as they are now, violate it. It has no deadline."""
        return False

    def lasting_fault_rule(self) -> str:
        """`under_a_lasting_fault`, unless one of its settings changes that."""
        return self.under_a_lasting_fault

    def why_skipped(self, history: History) -> str | None:
        """The reason that a fault which has fired leaves it nothing to judge, if there is one."""
        if history.has_lasting_fault and self.lasting_fault_rule() == "skipped":
            return "a fault never ends."
        if not self.judges_tampering and history.fired("tampers"):
            return "somebody tampered with an object that the target made."
        return None

    def record_until(self, history: History, baselines: Sequence[History]) -> Callable[[], float]:
        """For a trial whose steps are done and whose faults have healed.

        The result tells, as the history grows, the time until which it must be recorded.
        """
        return lambda: 0.0

    def resolved(self, resolve: Resolve) -> Self:
        """With the names that a cluster gave to the objects that it is about."""
        return self

    def made_at(self, moment: float, reason: str = "") -> Self:
        self._made, self._reason = moment, reason
        return self

    @property
    def reason_for_tuning(self) -> str:
        return self._reason

    @property
    def excuses(self) -> Excuses:
        return Excuses(self.name, getattr(self, "ignore", ()), self._reason)

    def _outcome(
        self,
        history: History,
        violations: Iterable[tuple[object, ContractViolation]],
        evident: Iterable[Excuse] = (),
    ) -> Outcome:
        """Of the violations that nothing excuses, the first for each key counts."""
        first: dict[object, ContractViolation] = {}
        excused = list(evident)
        for key, violation in violations:
            said = violation.ignore, violation.expected, violation.actual, violation.sentence
            if excuse := self.excuses.find(history, *said):
                excused.append(excuse)
            else:
                first.setdefault(key, violation)
        return Outcome.of(first.values(), excused)


class ComparingContract(Contract):
    """A contract that asks the target to do as it did in the baselines."""

    by_default = True
    needs_every_step: ClassVar[bool] = False
    """Whether it can say nothing of a trial that stopped part of the way."""
    needs_the_same_work: ClassVar[bool] = True

    @abstractmethod
    def compare(self, history: History, baselines: Sequence[History]) -> Outcome:
        """There is at least one baseline."""

    def judge(self, history: History, baselines: Sequence[History]) -> Outcome:
        return self.why_not_compared(history, baselines) or self.compare(history, baselines)

    def why_not_compared(self, history: History, baselines: Sequence[History]) -> Outcome | None:
        stopped = any(end.outcome != "done" for end in history.of(StepEnd))
        if stopped and (self.needs_every_step or not baselines):
            return Outcome.not_applicable(STOPPED)
        if not baselines:
            return Outcome.unknown("there is no baseline to compare with.")
        if self.needs_the_same_work and not history.did_the_work_of(baselines[0]):
            return Outcome.not_applicable(OWN_WRITES)
        if self.needs_every_step and not history.ran_every_step:
            return (
                Outcome.unknown(STOPPED)
                if history.is_cut_short
                else Outcome.not_applicable(STOPPED)
            )
        return None


class ObjectContract(Contract):
    """A contract about one object, or about each of a kind."""

    of: str
    namespace: str = ""
    selector: Selector = ""

    @property
    def subject(self) -> str:
        return self._expect().subject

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

    def reads_each_version_of(self, resource: str) -> bool:
        return resource == self._expect().resource

    def _expect(self, condition: str = "create") -> Expectation:
        resource, _, name = self.of.partition("/")
        return Expectation(resource, condition, self.namespace, name, self.selector)

    def _changes(self, history: History, namespace: str | None = None) -> Iterator[Change]:
        subject = self._expect()
        subject = (
            subject if namespace is None else dataclasses.replace(subject, namespace=namespace)
        )
        return (
            c
            for c in history.of(Change)
            if c.resource == subject.resource and subject.concerns(c.object)
        )

    def _in_any_run(self, history: History, baselines: Sequence[History]) -> Iterator[Change]:
        """The changes to its objects, and to their counterparts in each baseline's namespace."""
        for run in (history, *baselines):
            theirs = self.namespace.replace(history.header.namespace, run.header.namespace)
            yield from self._changes(run, theirs)

    def _never_existed(self, history: History, baselines: Sequence[History]) -> Outcome | None:
        """`unknown`, if no run had an object that this contract is about."""
        if any(self._in_any_run(history, baselines)):
            return None
        return no_such_object(history, self._expect().resource, self.subject)


def no_such_object(history: History, resource: str, subject: str) -> Outcome:
    seen = {name_of(change) for change in history.of(Change) if change.resource == resource}
    near = difflib.get_close_matches(subject, seen - {subject}, n=1, cutoff=0)
    hint = f" The nearest is {near[0]}." if near else ""
    hint = " There is one in another namespace." if subject in seen else hint
    return Outcome.unknown(
        f"there was never any {subject}, so nothing was checked.{hint} "
        "Correct `of`, or limit the contract with `workloads`."
    )


def time_to_redo(history: History, baselines: Sequence[History]) -> float:
    """After an undone change or a lost pod, a target may need as long as the workload took it."""
    # Only the first counts, since more are added after the recording has ended.
    took = (baseline.rest_began - baseline.work_began for baseline in baselines[:1])
    return max(took, default=0.0) if history.fired("undoes", "disrupts") else 0.0


def on_each_change(history: History, compute: Callable[[], float]) -> Callable[[], float]:
    """A `record_until` that is worked out again only after a change or a turn of events."""
    seen, answer = None, 0.0

    def until() -> float:
        nonlocal seen, answer
        now = len(history.of(Change)), history.healed(), len(history.of(Skip)), primary(history)
        if seen != now:
            seen, answer = now, compute()
        return answer

    return until
