"""Write the pages that are made from the code: `make docs`. A test fails if one is out of date."""

import argparse
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import yaml
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from reconverge.base import bundled
from reconverge.cli import arguments
from reconverge.contracts import catalogue
from reconverge.faults import plan, rules
from reconverge.faults.fault import Fault
from reconverge.gate import policy
from reconverge.judge import known_bugs
from reconverge.targets import spec
from reconverge.targets import target as targets
from reconverge.workload import steps

HERE = Path(__file__).parent
GENERATED = "<!-- Written by `make docs`. Change its source, not this page. -->"

TRACK_RECORD = """# Track record

```sh
make e2e M=regression ARGS="--fault stale-jobs"
```

Each row is a real bug. Its command shows it, every time, on at least one affected version, and
shows its absence on the fixed version if there is one. Those that are not yet reported have
[drafts of their reports](bug-reports.md).
"""
BUG_REPORTS = """# Drafts of bug reports

These are the bugs of the [track record](track-record.md) that we did not find upstream.
Each command leaves a timeline of every request and event, to attach.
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


@dataclass(frozen=True)
class Case:
    """A real bug, and how to see it."""

    target: str
    bug: known_bugs.KnownBug
    versions: str
    plan_file: str
    fault: str
    command: str

    @property
    def row(self) -> tuple[str, ...]:
        bug = self.bug
        title = f"[{bug.title}]({bug.link})" if bug.link else f"{bug.title} (not yet reported)"
        cells = (f"[{bug.plan}](../{self.plan_file})", ", ".join(bug.contracts), self.versions)
        return self.target, title, *cells, f"`{self.command}`"

    @property
    def draft(self) -> str:
        lines = (
            f"Affected: {self.versions}, unmodified, with the workload `{self.bug.workload}`.",
            f"Fault: {self.fault}",
            f"Cause: {self.bug.evidence}",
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
        further = bundled.ROOT / f"benchmarks/workloads/{name}.yaml"
        for bug in (known_bugs.KnownBug(**keys) for keys in operator.get("bugs", ())):
            own = operator.get("plans", {}).get(bug.plan)
            where = "benchmarks/adoption.yaml" if own else f"faults/{bug.plan}.yaml"
            fault = (own or yaml.safe_load((bundled.ROOT / where).read_text()))["description"]
            is_further = further.exists() and bug.workload in yaml.safe_load(further.read_text())
            words = f"{name} --fault {bug.plan}" + f" --workload {bug.workload}" * is_further
            version = operator["module"].partition("@")[2]
            yield Case(name, bug, version, where, fault, f'make adoption ARGS="{words}"')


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
    yield from keys("Contracts", {"any contract": catalogue.Scope, **quoted(catalogue.KINDS)})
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
    yield from keys("Gate policies", quoted({"margins": policy.Margins, "waivers": policy.Waiver}))


def pages() -> dict[Path, str]:
    columns = ("Target", "Bug", "Fault", "Contract", "Affected", "Command")
    cases = [*bundled_cases(), *adopted_cases()]
    made = {
        "track-record.md": (TRACK_RECORD, *table(columns, (case.row for case in cases))),
        "bug-reports.md": (BUG_REPORTS, *(case.draft for case in cases if not case.bug.link)),
        "reference.md": reference(),
    }
    return {HERE / name: "\n".join((GENERATED, *lines)) for name, lines in made.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
