"""A gate's policy file: its margins, and the refusals that are waived for a time."""

import datetime
import re
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from reconverge.base.documents import Model, Text, Texts
from reconverge.base.durations import Duration
from reconverge.base.errors import unknown
from reconverge.reports.results.result import Result

FORMAT = 1
KINDS = ("failed", "inconclusive", "vanished", "known-bug", "recovery", "requests", "coverage")


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty. Fill it in")
    return text.strip()


Said = Annotated[Text, AfterValidator(_not_blank)]


def _percent(value: object) -> float:
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?) ?%", str(value).strip())):
        raise ValueError(f"{value!r} is not a percentage. Write one such as 25%")
    return float(found[1]) / 100


def _date(value: object) -> datetime.date:
    try:
        return datetime.date.fromisoformat(str(value))
    except ValueError:
        raise ValueError(f"{value!r} is not a date. Write one such as 2027-01-31") from None


Share = Annotated[float, BeforeValidator(_percent, json_schema_input_type=str)]


class Margins(Model):
    """How much worse a median may get. It must exceed both the share and the floor to count."""

    recovery: Share = 0.25
    recovery_floor: Duration = 2.0
    requests: Share = 0.25
    requests_floor: Annotated[int, Field(ge=0)] = 10


class PolicyWaiver(Model):
    """The names may hold `*`."""

    target: Said
    version: Said = "*"
    workload: Said = "*"
    plan: Said = "*"
    only: Texts = KINDS
    """The kinds of refusal that it waives."""
    recovers_within: Duration | None = None
    """With this, it waives only a missed deadline from which the target recovers so soon."""
    reason: Said
    link: Said
    expires: Annotated[datetime.date, BeforeValidator(_date)]
    """The last day on which it holds."""

    @field_validator("only")
    @classmethod
    def _known(cls, kinds: tuple[str, ...]) -> tuple[str, ...]:
        for kind in set(kinds) - set(KINDS):
            raise ValueError(unknown("kind of refusal", kind, KINDS))
        return kinds

    def covers(self, kind: str, trial: Result) -> bool:
        names = (trial.target, trial.version, trial.workload, trial.fault)
        patterns = (self.target, self.version, self.workload, self.plan)
        is_named = kind in self.only and all(map(fnmatchcase, names, patterns))
        if self.recovers_within is None:
            return is_named
        later = trial.later if kind == "failed" else None
        if not later or not later.recovered or not later.is_all_that_broke:
            return False
        return is_named and later.seconds <= self.recovers_within

    def describe(self) -> str:
        return f"the waiver for {self.target} under {self.plan} ({self.reason} {self.link})"


class Policy(Model):
    format: Literal[1] = 1
    margins: Margins = Margins()
    error_branches: Share | None = None
    """Of each target's error branches whose API call was made, the share that must have run."""
    waivers: tuple[PolicyWaiver, ...] = ()

    @field_validator("format", mode="before")
    @classmethod
    def _not_newer(cls, number: object) -> object:
        if isinstance(number, int) and number > FORMAT:
            raise ValueError(f"this release reads up to format {FORMAT}. Upgrade reconverge")
        return int(number) if number == str(FORMAT) else number
