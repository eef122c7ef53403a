"""Write the pages that are made from the code: `make docs`. A test fails if one is out of date."""

import argparse
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import yaml
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from reconverge.base import bundled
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

```sh
make e2e M=regression ARGS="--fault stale-jobs"
```

Each row breaks a contract. Its command shows that, every time, on at least one affected version,
and shows its absence on the fixed version if there is one. The [replays](#replays-of-reported-bugs)
are bugs that others reported. The other rows are reconverge's own finds.

## How the finds were graded

A model read each find against stored copies of the upstream source and trackers. It ran nothing,
and **no maintainer has confirmed a find**. Each stated cause is in the source that it read.

- The copies end between April and August 2026. For a later release, it read the nearest earlier
  code.
- The copies of the trackers are incomplete, so "not found upstream" is weak evidence that a bug is
  new. For a row marked †, it did not search the tracker at all.
- Under `make adoption`, pods are on a [simulated node](clusters.md#the-simulated-node) and no
  container runs. What a bug would do to a running workload is inferred.

The grades are kept in [finds.yaml](finds.yaml).
"""
REPLAY = "replay"
SECTIONS = {
    "serious": (
        "Not found upstream: serious",
        "The harm lasts, is silent, and comes from one ordinary fault. "
        "Each has a [draft of a report](bug-reports.md).",
    ),
    "minor": (
        "Not found upstream: minor",
        "The harm heals, is small, or takes unlikely faults. "
        "Each has a [draft of a report](bug-reports.md).",
    ),
    "reported": (
        "Already reported or fixed",
        "These were found here, but upstream had them first. Each links to the report or the fix.",
    ),
    "by-design": (
        "By design",
        "These break a contract of ours, but appear to be what the authors mean.",
    ),
    REPLAY: ("Replays of reported bugs", "Others found these. Each links to its report."),
}
NOT_FOUND_UPSTREAM = ("serious", "minor")
BUG_REPORTS = """# Drafts of bug reports

These are the finds of the [track record](track-record.md) that we could not find upstream, the
serious ones first. A model [graded them](track-record.md#how-the-finds-were-graded), and no
maintainer has confirmed any. Each command leaves a timeline of every request and event, to attach.

Before you file one, search the project's tracker and run it on a supported release. Add the
manifest, the Kubernetes release, and a way to see the bug without reconverge, which no draft has.
"""
CONVENTIONS = """# Conventions

These differences pass with no [evidence](comparison.md#evidence) and no line in your target file.
Each run counts and lists them. A place is written as for `ignore`, but covers nothing
below it.

`revert` and `recreate` are the faults that *undo* a change, `hurry` *hurries* the user, and
`upgrade` *replaces* the target.
"""
REFERENCE = """# Reference

```sh
reconverge schema target > target.schema.json   # the same keys, for an editor
```

Every flag and key. The other pages of the manual say how they work together. A duration is a number
of seconds, or text such as `500ms` or `2m`. `reconverge suite` takes
[pytest's arguments](running.md#options).
"""


def table(columns: Iterable[str], rows: Iterable[Iterable[str]]) -> Iterator[str]:
    head = list(columns)
    for cells in (head, ["---"] * len(head), *rows):
        yield f"| {' | '.join(' '.join(cell.split()).replace('|', '&#124;') for cell in cells)} |"
    yield ""


class Find(BaseModel, extra="forbid", frozen=True):
    """An entry of finds.yaml."""

    title: str
    grade: Literal["serious", "minor", "reported", "by-design"]
    note: str
    searched: bool = True
    also: str = ""
    affected: str = ""


@dataclass(frozen=True)
class Case:
    """A broken contract, and how to see it."""

    target: str
    bug: known_bugs.KnownBug
    versions: str
    plan_file: str
    fault: str
    command: str
    setting: str = ""
    find: Find | None = None

    @property
    def grade(self) -> str:
        return self.find.grade if self.find else REPLAY

    @property
    def affected(self) -> str:
        return (self.find and self.find.affected) or self.versions

    @property
    def row(self) -> tuple[str, ...]:
        bug = self.bug
        title = f"[{bug.title}]({bug.link})" if bug.link else bug.title
        title += " †" if self.find and not self.find.searched else ""
        cells = (f"[{bug.plan}](../{self.plan_file})", ", ".join(bug.contracts), self.affected)
        # The note of a find that has a draft is in the draft.
        notes = [self.find.note] if self.find and self.grade not in NOT_FOUND_UPSTREAM else []
        return self.target, title, *cells, f"`{self.command}`", *notes

    def draft(self, find: Find) -> str:
        workload = f"with the workload `{self.bug.workload}`"
        unsearched = "" if find.searched else "The tracker was not searched for it."
        lines = (
            f"Affected: {self.affected}, unmodified, {workload}. {self.setting}",
            f"Fault: {self.fault} {find.also}",
            f"Cause: {self.bug.evidence}",
            f"Grade: {find.grade}. {find.note} {unsearched}",
            f"To see it: `{self.command}`",
        )
        items = "".join(f"- {' '.join(line.split())}\n" for line in lines)
        return f"## {self.target}: {self.bug.title}\n\n{items}"


def bundled_cases() -> Iterator[Case]:
    for target in map(targets.load, targets.bundled_names()):
        for bug in target.bugs:
            own = f"fixtures/{target.name}/plans/{bug.plan}.yaml"
            where = own if (bundled.ROOT / own).exists() else f"faults/{bug.plan}.yaml"
            fault = target.plan(bug.plan).description
            command = f'make e2e M=regression ARGS="--fault {bug.plan}"'
            yield Case(target.name, bug, ", ".join(bug.versions), where, fault, command)


def adopted_cases() -> Iterator[Case]:
    adopted = yaml.safe_load((bundled.ROOT / "benchmarks/adoption.yaml").read_text())
    for name, operator in sorted(adopted.items()):
        if "files" in operator:
            continue  # It is a second set-up of an operator whose bugs are counted already.
        further = bundled.ROOT / f"benchmarks/workloads/{name}.yaml"
        for bug in (known_bugs.KnownBug(**keys) for keys in operator.get("bugs", ())):
            own = operator.get("plans", {}).get(bug.plan)
            where = "benchmarks/adoption.yaml" if own else f"faults/{bug.plan}.yaml"
            fault = (own or yaml.safe_load((bundled.ROOT / where).read_text()))["description"]
            is_further = further.exists() and bug.workload in yaml.safe_load(further.read_text())
            words = f"{name} --fault {bug.plan}"
            if is_further:
                words += f" --workload {bug.workload}"
            version = operator["module"].partition("@")[2]
            command = f'make adoption ARGS="{words}"'
            yield Case(name, bug, version, where, fault, command, "No workload container ran.")


def graded_cases() -> list[Case]:
    """Every case, in the order of the sections. One with no grade must be somebody's report."""
    entries = yaml.safe_load((HERE / "finds.yaml").read_text(encoding="utf-8"))
    finds = {(name, keys["title"]): Find(**keys) for name in entries for keys in entries[name]}
    cases = [
        replace(case, find=finds.pop((case.target, case.bug.title), None))
        for case in (*bundled_cases(), *adopted_cases())
    ]
    if finds:
        raise ValueError(f"docs/finds.yaml grades bugs that are not recorded: {list(finds)}")
    for case in cases:
        if bool(case.bug.link) != (case.grade in (REPLAY, "reported")):
            raise ValueError(
                f"{case.target}: {case.bug.title}: give it a link if it is reported or fixed "
                "upstream, or else another grade in docs/finds.yaml, but not both."
            )
    return sorted(cases, key=lambda case: list(SECTIONS).index(case.grade))


def track_record(cases: list[Case]) -> Iterator[str]:
    yield TRACK_RECORD
    for grade, (heading, text) in SECTIONS.items():
        columns = ["Target", "What happens", "Fault", "Contract", "Affected", "Command"]
        columns += [] if grade in (*NOT_FOUND_UPSTREAM, REPLAY) else ["Upstream"]
        rows = [case.row for case in cases if case.grade == grade]
        yield from (f"## {heading}", "", text, "", *table(columns, rows))


def bug_reports(cases: list[Case]) -> Iterator[str]:
    yield BUG_REPORTS
    yield from (c.draft(c.find) for c in cases if c.find and c.grade in NOT_FOUND_UPSTREAM)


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
    is_plain = value and isinstance(value, bool | int | float | str)
    return f"`{yaml.safe_dump(value).splitlines()[0]}`" if is_plain else ""


def keys(
    title: str, models: Mapping[str, type[BaseModel]], shared: Iterable[str] = ()
) -> Iterator[str]:
    rows = (
        (under, f"`{field.alias or name}`", default(field), field.description or "")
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
    rows = (
        (
            convention.name,
            convention.contract,
            ", ".join(f"`{place}`" for place in convention.places),
            convention.allows
            + (f", after a fault that {' or '.join(convention.after)}" if convention.after else ""),
            convention.source,
        )
        for convention in excuses.conventions()
    )
    yield from (CONVENTIONS, *table(("Convention", "Contract", "Places", "Allows", "Source"), rows))


def pages() -> dict[Path, str]:
    cases = graded_cases()
    made = {
        "track-record.md": track_record(cases),
        "bug-reports.md": bug_reports(cases),
        "reference.md": reference(),
        "conventions.md": conventions(),
    }
    return {HERE / name: "\n".join((GENERATED, *lines)) for name, lines in made.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
