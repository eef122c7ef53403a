"""The text of a first target file."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from reconverge.scaffold import projects, suites, workloads
from reconverge.scaffold.tree import Tree

GUESS = "# GUESS:"
_NOTES = {
    "literal": "The project's manifests hold no placeholders of ours.",
    "cluster": "Its pods become Ready, and no container runs. For real pods: {node: true}",
}
_OPTIONAL = "It can watch these too. If it cannot start without them, take the # off."
_OFFERS = (
    "To test these kinds too, take the # off their lines.",
    "The project's own tests can be workloads too, if they do not install the operator.",
)


def of(folder: Path) -> str:
    tree = Tree(folder)
    project = projects.recognise(tree)
    work = workloads.of(tree, project)
    notes = {key: f"# {note}" for key, note in _NOTES.items()}
    notes |= {key: _guess(doubt) for key, doubt in project.guesses.items()}
    top = {"name": _label(folder.name), "literal": True} | project.top
    lines = [f"# Drafted from {project.what}.", *_keys(top, notes, 0)]
    for steps, mark in ((project.setup, ""), (project.optional, "# ")):
        if steps and mark:
            lines.append(f"# {_OPTIONAL}")
        lines += [mark + line for line in _steps("setup", [(k, "") for k in steps], 0) if steps]
    if project.lacking:
        lines.append(f"# It may also watch {', '.join(project.lacking)}.")
        lines.append("# If it cannot start without their CRDs, apply those under `setup`.")
    lines.append("run:")
    if "" in project.components:
        lines += _keys(project.components[""], notes, 2)
    else:
        lines.append("  components:")
        for name, keys in project.components.items():
            lines += [f"    {_label(name)}:", *_keys(keys, notes, 6)]
    lines.append("workloads:")
    main, *others = (list(_steps(*workload, 2)) for workload in work.steps.items())
    lines += main
    own = [list(_steps(name, [(keys, "")], 2)) for name, keys in suites.of(tree).items()]
    for offer, offered in zip(_OFFERS, (others, own), strict=True):
        if offered:
            lines.append(f"  # {offer}")
        lines += [f"  # {line[2:]}" for workload in offered for line in workload]
    if work.left_out:
        lines.append(f"  # There is no workload yet for {', '.join(work.left_out)}.")
    return "\n".join(lines) + "\n"


def _steps(name: str, steps: list[workloads.Step], indent: int) -> Iterator[str]:
    yield f"{' ' * indent}{name}:"
    for keys, doubt in steps:
        first, *rest = _keys(keys, {next(iter(keys)): _guess(doubt)}, indent + 4)
        yield from (f"{' ' * indent}  - {first.lstrip()}", *rest)


def _label(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-") or "operator"


def _guess(doubt: str) -> str:
    return doubt and f"{GUESS} {' '.join(doubt.split())}."


def _keys(keys: Mapping[str, Any], notes: Mapping[str, str], indent: int) -> Iterator[str]:
    for key, value in keys.items():
        # In a list with one item, YAML writes any value on one line.
        text = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=2**20)
        yield f"{' ' * indent}{key}: {text.strip()[1:-1]}  {notes.get(key, '')}".rstrip()
