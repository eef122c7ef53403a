"""Upstream bugs, recorded beside a target, and which violations each of them explains."""

import re
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from reconverge.base.documents import Model, Text, Texts, as_list
from reconverge.history.history import History
from reconverge.history.records import Armed, Hit
from reconverge.judge.contracts.outcome import ContractViolation

FILE = "known-bugs.yaml"
# A fault that hits more kinds of request, as latency does, is better known by its own kind.
_MOST_AIMS = 3


class Pattern(Model):
    """The violations that have all of these fields. In each, `*` is any text."""

    contract: Text = "*"
    resource: Text = "*"
    """The object's resource, by its plural."""
    name: Text = "*"
    field: Text = "*"
    """This field, or one below it."""
    expected: Text = "*"
    actual: Text = "*"
    reason: Text = "*"
    """One of the reasons in the object's conditions."""
    last_reply: Text = "*"
    """The start of the target's last relevant request and its reply: `patch widgets/one 422`."""

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if set(dict(self).values()) == {"*"}:
            raise ValueError("it would match any violation. Give resource, name, field or reason")
        return self

    def fits(self, violation: ContractViolation) -> bool:
        subject = violation.object
        return (
            _fits(self.contract, violation.contract)
            and (_fits(self.resource, subject.plural) or _fits(self.resource, subject.resource))
            and _fits(self.name, subject.name)
            and _fits(self.field, violation.field, then=r"([.\[].*)?")
            and _fits(self.expected, violation.expected)
            and _fits(self.actual, violation.actual)
            and any(_fits(self.reason, reason) for reason in violation.reason.split(" "))
            and _fits(self.last_reply, violation.last_reply, then="( .*)?")
        )


def _fits(pattern: str, text: str, then: str = "") -> bool:
    return bool(re.fullmatch(".*".join(map(re.escape, pattern.split("*"))) + then, text, re.DOTALL))


class KnownBug(Model):
    title: str
    link: str = ""
    """The upstream report. Empty if there is none yet."""
    evidence: str = ""
    versions: Texts
    contracts: Texts = Field(min_length=1)
    """The contracts that it breaks."""
    match: Annotated[
        tuple[Pattern, ...],
        BeforeValidator(as_list, json_schema_input_type=Pattern | list[Pattern]),
    ] = ()
    """Each violation must fit one of these, so that another bug is not taken for this one."""
    symptom: Texts = ("",)
    """Each violation's message must hold one of these. `match` is more exact."""
    faulted: Texts = ()
    """A fault must have hit one of these requests, such as `delete pods` or `watch *`, or be of
    one of these kinds, such as `tamper`.
    """
    workload: Text
    plan: Text
    """With `workload`, the trial that shows it every time."""
    race: bool = False
    """It shows in that trial only sometimes, so the trial may also pass."""

    @model_validator(mode="after")
    def _a_race_can_be_recognised(self) -> Self:
        if self.race and not self.match and not all(self.symptom):
            raise ValueError("a race would match any violation. Give it a `match` or a `symptom`")
        return self

    def must_show_in(self, workload: str, plan: str) -> bool:
        return not self.race and (self.workload, self.plan) == (workload, plan)

    def could_show_in(self, history: History) -> bool:
        """Two bugs may leave the same state behind, and differ only in what sets them off."""
        if not self.faulted:
            return True
        hit = {exchange.request.describe() for exchange in history.exchanges if exchange.was_hit}
        hit |= {firing.armed.inject for firing in history.firings() if firing.hits}
        return any(_fits(wanted, request, "(/.*)?") for wanted in self.faulted for request in hit)

    def explains(self, violation: ContractViolation, *, in_own_trial: bool) -> bool:
        """One with no `match` and no `symptom` can be recognised only in its own trial."""
        return (
            violation.contract in self.contracts
            and (in_own_trial or bool(self.match) or all(self.symptom))
            and (not self.match or any(pattern.fits(violation) for pattern in self.match))
            and any(text in violation.text for text in self.symptom)
        )


class KnownBugs(Model):
    bugs: tuple[KnownBug, ...] = ()


def faulted_in(history: History) -> list[str]:
    """What its faults did, as a known bug's `faulted` would name it."""
    requests = {exchange.request.id: exchange.request for exchange in history.exchanges}
    aims: dict[str, set[str]] = {hit.fault: set() for hit in history.of(Hit)}
    for hit in history.of(Hit):
        if (request := requests.get(hit.id)) and request.resource:
            part = f"/*/{request.subresource}" if request.subresource else ""
            aims[hit.fault].add(f"{request.verb} {request.resource}{part}")
    found: set[str] = set()
    for armed in (armed for armed in history.of(Armed) if armed.fault in aims):
        is_aimed = 0 < len(aims[armed.fault]) <= _MOST_AIMS
        found |= aims[armed.fault] if is_aimed else {armed.inject}
    return sorted(found)
