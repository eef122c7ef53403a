"""The text of a first target file."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from reconverge.scaffold import suites
from reconverge.scaffold.projects import Project
from reconverge.scaffold.tree import Tree
from reconverge.scaffold.workloads import Life, Step, Writer

GUESS = "# GUESS:"
SCHEMA = "target.schema.json"
_NOTES = {
    "literal": "The project's manifests hold no placeholders of ours.",
    "cluster": "Its pods become Ready, and no container runs. For real pods: {node: true}",
}
_OPTIONAL = "It can watch these too. If it cannot start without them, take the # off."
_OFFERS = (
    "To test these kinds too, take the # off their lines.",
    "The project's own tests can be workloads too, if they do not install the operator.",
)
_ALONE = "With no manifests it is cluster-admin, so its RBAC is not tested."
_FROM_THE_BUILD = (
    "Its CRDs must come from the build. `init` without --no-run finds them, or apply them here."
)
_WIDEST_OBJECT = 80


@dataclass(frozen=True)
class Draft:
    tree: Tree
    project: Project
    lives: Sequence[Life]
    offered: Sequence[Life] = ()
    """Those that stand in comments."""
    left_out: Sequence[str] = ()
    """The kinds that have no workload."""

    @property
    def text(self) -> str:
        project = self.project
        notes = {key: f"# {note}" for key, note in _NOTES.items()}
        notes |= {key: _guess(doubt) for key, doubt in project.guesses.items()}
        top = {"name": _label(self.tree.root.name), "literal": True} | project.top
        lines = [f"# yaml-language-server: $schema={SCHEMA}"]
        lines += [_comment(f"Drafted from {project.what}."), *_keys(top, notes, 0), *self._setup()]
        lines.append("run:" if project.install else f"run:  # {_ALONE}")
        if "" in project.components:
            lines += _keys(project.components[""], notes, 2)
        else:
            lines.append("  components:")
            for name, keys in project.components.items():
                lines += [f"    {_label(name)}:", *_keys(keys, notes, 6)]
        return "\n".join([*lines, "workloads:", *self._workloads()]) + "\n"

    def _setup(self) -> Iterator[str]:
        project = self.project
        if project.setup:
            yield from _steps("setup", [(k, why and _comment(why)) for k, why in project.setup], 0)
        if project.optional:
            yield f"# {_OPTIONAL}"
            steps = list(_steps("setup", [(keys, "") for keys in project.optional], 0))
            yield from (f"# {line}" for line in steps[bool(project.setup) :])
        if project.lacking:
            yield _comment(f"It may also watch {', '.join(project.lacking)}.")
            yield "# If it cannot start without their CRDs, apply those under `setup`."
        is_seen = any(life.is_seen for life in self.lives)
        if project.program.generates and not project.has_crds and not is_seen:
            yield f"# {_FROM_THE_BUILD}"

    def _workloads(self) -> Iterator[str]:
        writer = Writer(self.tree, self.project)

        def lines_of(life: Life) -> list[str]:
            steps = [(keys, _guess(doubt)) for keys, doubt in writer.steps(life)]
            return list(_steps(life.name, steps, 2))

        yield from (line for life in self.lives for line in lines_of(life))
        own = [list(_steps(name, [(keys, "")], 2)) for name, keys in suites.of(self.tree).items()]
        for offer, offered in zip(_OFFERS, (list(map(lines_of, self.offered)), own), strict=True):
            if offered:
                yield f"  # {offer}"
            yield from (f"  # {line[2:]}" for workload in offered for line in workload)
        if self.left_out:
            yield "  " + _comment(f"There is no workload yet for {', '.join(self.left_out)}.")


def _steps(name: str, steps: list[Step], indent: int) -> Iterator[str]:
    """Each step comes with its comment."""
    yield f"{' ' * indent}{name}:"
    applied = [keys.get("apply") for keys, _ in steps]
    for number, (keys, note) in enumerate(steps):
        first, *rest = _keys(keys, {next(iter(keys)): note}, indent + 4)
        # An object that is applied again is written out only once.
        if first.split("#")[0].strip() == "apply:" and applied.count(keys["apply"]) > 1:
            is_first = applied.index(keys["apply"]) == number
            first = first.replace("apply:", f"apply: {'&' if is_first else '*'}{name}", 1)
            rest = [line for line in rest if is_first or line[indent + 4] != " "]
        yield from (f"{' ' * indent}  - {first.lstrip()}", *rest)


def _label(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-") or "operator"


def _comment(text: str) -> str:
    return f"# {' '.join(text.split())}"


def _guess(doubt: str) -> str:
    return doubt and f"{GUESS} {' '.join(doubt.split())}."


class _Dumper(yaml.SafeDumper):
    """Writes no anchors, and quotes each text that any reader of YAML could take for a number."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_data(self, data: Any) -> yaml.Node:
        # The loader's numbers are of subclasses, which remember how they were spelt.
        for plain in (bool, int, float):
            if isinstance(data, plain):
                return super().represent_data(plain(data))
        if isinstance(data, str) and re.search(r"^[-+.]*\d[\d._eExXoO+-]*$|[^ -~]", data):
            return self.represent_scalar("tag:yaml.org,2002:str", data, style='"')
        return super().represent_data(data)


def _dump(value: Any, *, in_one_line: bool) -> str:
    return yaml.dump(
        value, Dumper=_Dumper, default_flow_style=in_one_line, sort_keys=False, width=2**20
    )


def _keys(keys: Mapping[str, Any], notes: Mapping[str, str], indent: int) -> Iterator[str]:
    for key, value in keys.items():
        # In a list with one item, YAML writes any value on one line.
        text, below = _dump([value], in_one_line=True).strip()[1:-1], []
        if key == "apply" and isinstance(value, dict) and len(text) > _WIDEST_OBJECT:
            text, below = "", _dump(value, in_one_line=False).splitlines()
        yield f"{' ' * indent}{key}: {text}  {notes.get(key, '')}".rstrip()
        yield from (f"{' ' * indent}  {line}" for line in below)
