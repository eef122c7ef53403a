"""Write the pages that are made from the code: `make docs`. A test fails if one is out of date."""

import argparse
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self, get_args

import yaml
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from reconverge.base import bundled, docstrings
from reconverge.cli import arguments
from reconverge.faults import plan, rules
from reconverge.faults.fault import Fault
from reconverge.judge import known_bugs
from reconverge.judge.compare import excuses
from reconverge.judge.contracts import catalogue
from reconverge.reports.gate import policy
from reconverge.targets import clauses, spec
from reconverge.targets import target as targets
from reconverge.workload import steps

HERE = Path(__file__).parent
GENERATED = "<!-- Written by `make docs`. Change its source, not this page. -->"

TRACK_RECORD = """# Track record

Each command reproduces its bug every time on at least one affected version. If there is a fixed
version, the command also shows that version passing. Beside the trial's timeline it leaves a
[draft of a bug report](reports.md#a-draft-bug-report). An operator that cannot be pinned, and a
bug whose trial gives no steady verdict, have no command.

A model graded reconverge's own finds by reading stored copies of upstream source and trackers. A
fresh reader, also a model, challenged each grade. **No maintainer has confirmed a find.**
The copies are incomplete, and most end between April and September 2026, so "not found
upstream" is weak evidence that a bug is new. For a bug marked ‡, the plan was written after reading
the source, and no search had found it. Under `make adoption` no container runs, so effects on a
running workload are inferred.

Before you report a bug, search the project's tracker and reproduce the bug on its newest release.
"""
REPLAY = "replay"
SECTIONS = {
    "serious": (
        "Not found upstream: serious",
        "One ordinary fault causes lasting, silent harm.",
    ),
    "minor": (
        "Not found upstream: minor",
        "The harm is temporary or small, or needs unlikely faults.",
    ),
    "reported": ("Already reported or fixed", "reconverge found these, but upstream knew first."),
    "by-design": ("By design", "These break a contract, but appear to be intended."),
    REPLAY: ("Replays of reported bugs", "Others found these. Each links to its report."),
}
NOT_FOUND_UPSTREAM = ("serious", "minor")
CONVENTIONS = """# Conventions

These [differences](comparison.md) are allowed for every operator, and each run lists those that it
met. Paths are written as for `ignore`, but do not cover the fields below them.
"""
FAULTS_WITH_EFFECT = {
    "undoes": ("revert", "recreate", "restore"),
    "disrupts": ("node-*", "pod-fail", "pod-shutdown", "pod-evict", "pod-restart"),
    "hurries": ("hurry",),
    "alters": ("webhook-adds",),
    "replaces": ("upgrade",),
}
REFERENCE = """# Reference

```sh
reconverge schema target > target.schema.json   # the same keys, for an editor
```

The flags and keys. The other pages of the manual say how they work together. A duration is a number
of seconds, or text such as `500ms` or `2m`. `reconverge suite` takes
[pytest's arguments](scenarios.md#running-suites).
"""


def table(columns: Iterable[str], rows: Iterable[Iterable[str]]) -> Iterator[str]:
    head = list(columns)
    for cells in (head, ["---"] * len(head), *rows):
        yield f"| {' | '.join(' '.join(cell.split()).replace('|', '&#124;') for cell in cells)} |"
    yield ""


class Report(BaseModel, extra="forbid", frozen=True):
    """All that is kept of a find that has no command."""

    version: str
    fault: str
    cause: str
    link: str = ""
    page: str = ""


class Find(BaseModel, extra="forbid", frozen=True):
    """An entry of finds.yaml."""

    title: str
    grade: Literal["serious", "minor", "reported", "by-design", "same-cause"]
    note: str
    lasts: str = ""
    aimed: bool = False
    also: str = ""
    affected: str = ""
    report: Report | None = None


@dataclass(frozen=True)
class Case:
    """A broken contract, and how to see it."""

    target: str
    name: str
    link: str
    cause: str
    versions: str
    fault: str
    command: str = ""
    find: Find | None = None

    @classmethod
    def of(
        cls, target: str, bug: known_bugs.KnownBug, versions: str, fault: str, command: str
    ) -> Self:
        if bug.race:
            fault, command = f"{fault} It is a race, and shows only in some runs.", ""
        return cls(target, bug.title, bug.link, bug.evidence, versions, fault, command)

    @property
    def grade(self) -> str:
        return self.find.grade if self.find else REPLAY

    @property
    def affected(self) -> str:
        return (self.find and self.find.affected) or self.versions

    @property
    def title(self) -> str:
        return f"[{self.name}]({self.link})" if self.link else self.name

    @property
    def row(self) -> tuple[str, ...]:
        """For a replay, whose report has the cause."""
        return f"{self.target} {self.affected}", self.title, f"`{self.command}`"

    def entry(self, find: Find) -> str:
        """For a find. One that was not found upstream has enough for a bug report."""
        is_new = self.grade in NOT_FOUND_UPSTREAM
        page = find.report.page if find.report else ""
        facts = {
            "Fault": f"{self.fault} {find.also}" if is_new or find.report else "",
            "Cause": self.cause if is_new else "",
            "Lasts": find.lasts,
            "Notes": find.note,
            "Command": self.command and f"`{self.command}`",
            "Report": page and f"[{page}]({page})",
        }
        items = (f"- {label}: {' '.join(text.split())}" for label, text in facts.items() if text)
        mark = " ‡" if find.aimed else ""
        return "\n".join(
            (f"**{self.target} {self.affected}:** {self.title}.{mark}", "", *items, "")
        )


def bundled_cases() -> Iterator[Case]:
    for target in map(targets.load, targets.bundled_names()):
        for bug in target.bugs:
            fault = target.plan(bug.plan).description
            command = f'make e2e M=regression ARGS="--fault {bug.plan}"'
            yield Case.of(target.name, bug, ", ".join(bug.versions), fault, command)


def adopted_cases() -> Iterator[Case]:
    adopted, hunted = (
        yaml.safe_load((bundled.ROOT / f"benchmarks/{name}.yaml").read_text())
        for name in ("adoption", "hunted")
    )
    for name, operator in sorted((adopted | hunted).items()):
        further = bundled.ROOT / f"benchmarks/workloads/{name}.yaml"
        for bug in (known_bugs.KnownBug(**keys) for keys in operator.get("bugs", ())):
            own = operator.get("plans", {}).get(bug.plan)
            fault = own["description"] if own else plan.find(bug.plan).description
            is_further = further.exists() and bug.workload in yaml.safe_load(further.read_text())
            words = f"{name} --fault {bug.plan}"
            if is_further:
                words += f" --workload {bug.workload}"
            version = re.split("@|==", operator.get("module") or operator["package"])[1]
            yield Case.of(name, bug, version, fault, f'make adoption ARGS="{words}"')


def graded_cases() -> list[Case]:
    """Every case, in the order of the sections. One with no grade must be somebody's report."""
    entries = yaml.safe_load((HERE / "finds.yaml").read_text(encoding="utf-8"))
    finds = {(name, keys["title"]): Find(**keys) for name in entries for keys in entries[name]}
    cases = [
        replace(case, find=finds.pop((case.target, case.name), None))
        for case in (*bundled_cases(), *adopted_cases())
    ]
    for (name, title), find in finds.items():
        if not (kept := find.report):
            raise ValueError(f"docs/finds.yaml grades a bug that is not recorded: {name}: {title}")
        cases.append(Case(name, title, kept.link, kept.cause, kept.version, kept.fault, "", find))
    counted = [case for case in cases if case.grade != "same-cause"]
    for case in counted:
        if bool(case.link) != (case.grade in (REPLAY, "reported")):
            raise ValueError(
                f"{case.target}: {case.name}: give it a link if it is reported or fixed "
                "upstream, or else another grade in docs/finds.yaml, but not both."
            )
    return sorted(counted, key=lambda case: (list(SECTIONS).index(case.grade), case.target))


def track_record(cases: list[Case]) -> Iterator[str]:
    yield TRACK_RECORD
    for grade, (heading, text) in SECTIONS.items():
        chosen = [case for case in cases if case.grade == grade]
        yield from (f"## {heading}", "", text, "")
        if grade == REPLAY:
            yield from table(("Target", "Bug", "Command"), (case.row for case in chosen))
        yield from (case.entry(case.find) for case in chosen if case.find)


def flags() -> Iterator[tuple[str, ...]]:
    """Each flag once, with the commands that take it."""
    (commands,) = (a for a in arguments.parser()._actions if isinstance(a.choices, dict))
    takers: dict[tuple[str, str], list[str]] = {}
    for name, command in commands.choices.items():
        for action in command._actions:
            if action.option_strings and not isinstance(action, argparse._HelpAction):
                value = "" if action.nargs == 0 else f" {action.metavar or action.dest.upper()}"
                flag = f"`{action.option_strings[-1]}{value}`"
                takers.setdefault((flag, action.help or ""), []).append(name)
    return ((flag, ", ".join(names), text) for (flag, text), names in sorted(takers.items()))


def default(field: FieldInfo) -> str:
    value = field.default
    if field.is_required():
        return "required"
    if field.metadata == list(get_args(policy.Share)[1:]):
        return f"`{value:.0%}`"  # A policy refuses a share that is written as 0.25.
    is_plain = value and isinstance(value, bool | int | float | str)
    return f"`{yaml.safe_dump(value).splitlines()[0]}`" if is_plain else ""


def keys(
    title: str, models: Mapping[str, type[BaseModel]], shared: Iterable[str] = ()
) -> Iterator[str]:
    rows = (
        (under, f"`{field.alias or name}`", default(field), docstrings.of_field(model, name))
        for under, model in models.items()
        for name, field in model.model_fields.items()
        if name not in shared
    )
    yield from (f"## {title}", "", *table(("In", "Key", "Default", "Notes"), rows))


def quoted(models: Mapping[str, type[BaseModel]]) -> dict[str, type[BaseModel]]:
    return {f"`{name}`": model for name, model in models.items()}


def reference() -> Iterator[str]:
    yield from (REFERENCE, "## Flags", "", *table(("Flag", "Of", "Does"), flags()))
    parts = {
        "versions.*": spec.Version,
        "cluster": spec.ClusterSpec,
        "images.*": spec.ImageSpec,
        "services.*": spec.ServiceSpec,
        "run": spec.RunSpec,
        "run.helm": spec.Chart,
    }
    yield from keys("Target files", {"the file": spec.TargetSpec, **quoted(parts)})
    yield from keys("Steps", quoted(steps.KINDS))
    yield from keys("Contracts", {"any contract": clauses.Scope, **quoted(catalogue.KINDS)})
    common = {
        "the file": plan.Plan,
        "any fault": Fault,
        **quoted({"start": rules.Start, "end": rules.End}),
        "`match` of a request": rules.Match,
        "`match` of a pull": rules.PullMatch,
        "`match` of a service call": rules.CallMatch,
        "`match` of a pod": rules.PodMatch,
    }
    yield from keys("Plans", common)
    yield from keys("Faults", quoted(plan.KINDS), shared=(*Fault.model_fields, "match"))
    yield from keys(
        "Known bugs", quoted({"bugs": known_bugs.KnownBug, "match": known_bugs.Pattern})
    )
    yield from keys(
        "Gate policies", quoted({"margins": policy.Margins, "waivers": policy.PolicyWaiver})
    )


def conventions() -> Iterator[str]:
    yield CONVENTIONS
    for convention in excuses.conventions():
        places = ", ".join(f"`{place}`" for place in convention.places)
        faults = [
            f"`{fault}`" for effect in convention.after for fault in FAULTS_WITH_EFFECT[effect]
        ]
        when = f" after one of these faults: {', '.join(faults)}" if faults else ""
        source = " ".join(convention.source.split())
        yield f"**{convention.name[0].upper()}{convention.name[1:]}.** Source: {source}\n"
        yield f"- Paths: {places}"
        yield f"- `{convention.contract}` allows {convention.allows}{when}.\n"


def pages() -> dict[Path, str]:
    made = {
        "track-record.md": track_record(graded_cases()),
        "reference.md": reference(),
        "conventions.md": conventions(),
    }
    return {HERE / name: "\n".join((GENERATED, *lines)) for name, lines in made.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
