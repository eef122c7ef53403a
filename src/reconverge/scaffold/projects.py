"""A project as a draft runs it: one of its programs, under one of its installs or under none."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from reconverge.base.errors import BadInputError
from reconverge.base.files import shown
from reconverge.kube.resources import CRDS, Object
from reconverge.scaffold import builds, controller, foreign_crds, installs, needs
from reconverge.scaffold.builds import go
from reconverge.scaffold.builds.program import Program
from reconverge.scaffold.installs import Install, is_crd
from reconverge.scaffold.tree import Tree
from reconverge.targets import deployment
from reconverge.targets.deployment import Deployment

Keys = dict[str, Any]

SIMULATED_NODE = {"cluster": {"node": "simulated"}}
# More CRDs of other projects than this are integrations, and would slow each cluster's start.
_MOST_NEEDED = 5
_MOST_INSTALLS = 4


@dataclass(frozen=True)
class Mend:
    """A change to a draft, for what the cluster or the operator has said."""

    why: str
    setup: tuple[Keys, ...] = ()
    crds: tuple[Object, ...] = ()
    """Those of the project's own that `setup` installs."""
    run: Keys = field(default_factory=dict)
    top: Keys = field(default_factory=dict)
    watches: str = ""


@dataclass
class Project:
    program: Program
    install: Install | None
    components: dict[str, Keys]
    """The keys of each."""
    objects: list[Object]
    """What `run` and `setup` install."""
    top: Keys
    """More keys for the top of the file."""
    guesses: dict[str, str]
    """What is unsure about a key."""
    deployed: Deployment | None = None
    setup: list[tuple[Keys, str]] = field(default_factory=list)
    """Each step, and why it is there if a mend has added it."""
    optional: list[Keys] = field(default_factory=list)
    """Set-up steps that it probably works without."""
    lacking: list[str] = field(default_factory=list)
    """Other projects' API groups that it may watch, and that nothing installs."""
    watches: str = ""
    """The only namespace that it watches, if that is not the trial's."""

    @property
    def what(self) -> str:
        return f"{self.program.what} and {self.install.what}" if self.install else self.program.what

    @property
    def has_crds(self) -> bool:
        return any(map(is_crd, self.objects))

    def mended(self, mends: Iterable[Mend]) -> "Project":
        return functools.reduce(Project._with, mends, self)

    def _with(self, mend: Mend) -> "Project":
        components = {name: _merged(keys, mend.run) for name, keys in self.components.items()}
        known = [step for step, _ in self.setup]
        return replace(
            self,
            components=components,
            objects=[*self.objects, *mend.crds],
            top=self.top | mend.top,
            setup=[*self.setup, *((step, mend.why) for step in mend.setup if step not in known)],
            watches=mend.watches or self.watches,
        )


def _merged(keys: Keys, more: Keys) -> Keys:
    merged = keys | more
    if "env" in more:
        merged["env"] = keys.get("env", {}) | more["env"]
    if "skip" in more:
        merged["skip"] = sorted({*keys.get("skip", ()), *more["skip"]})
    return merged


def every(tree: Tree) -> Iterator[list[Project]]:
    """For each install, and last for none, the project with each program. There is at least one."""
    _refuse_a_folder_of_projects(tree)
    refusals: list[str] = []
    install = None
    for install in itertools.islice(installs.every(tree, refusals), _MOST_INSTALLS):
        found = deployment.split(install.objects, installs.NO_NAMESPACE)
        container = controller.container_of(controller.workloads_of(found)[0])
        foreign = foreign_crds.of(tree, install.objects)
        programs = builds.of(tree, container)
        yield [_installed(install, found, foreign, program) for program in programs]
    # An install that only needs mending is better than none.
    programs = builds.of(tree, {}) if install or not refusals else []
    if programs:
        yield [_alone(tree, program) for program in programs]
    elif not install:
        raise BadInputError(
            f"{shown(tree.root)}: holds no program in Go, Python, Java or Rust, and no chart, "
            "kustomization or manifest with a Deployment that can be read. Run `reconverge init` "
            "in the operator's folder, or write target.yaml."
            + "".join(f"\n  {refusal}" for refusal in refusals[:3])
        )


def _refuse_a_folder_of_projects(tree: Tree) -> None:
    marked = [p.parent for p in tree.files if p.name == "PROJECT" and not tree.is_aside(p)]
    if marked and tree.root not in marked and all(m.is_nested for m in go.mains(tree, {})):
        commands = "".join(f"\n  reconverge init {shown(folder)}" for folder in marked)
        raise BadInputError(f"{shown(tree.root)}: its operators are in subfolders. Run:{commands}")


def _installed(
    install: Install, found: list[Deployment], foreign: foreign_crds.Found, program: Program
) -> Project:
    main, *more = running = controller.workloads_of(found)
    project = _with_its_program(program, install, install.objects)
    project.deployed, project.lacking = main, foreign.lacking
    if foreign.steps[_MOST_NEEDED:]:
        project.optional += foreign.steps
    else:
        project.setup += [(step, "") for step in foreign.steps]
    if "command" in program.run and needs.makes_pods(install.objects):
        project.top |= SIMULATED_NODE
    project.watches = needs.only_namespace(main, install.objects)
    if left_out := [other.name for other in found if other not in running]:
        project.guesses["workload"] = f"that it works without {', '.join(left_out)}"
    for component in running:
        keys = program.run | install.keys | ({"workload": component.name} if found[1:] else {})
        if (container := controller.container_of(component)) is not component.container:
            keys["container"] = container["name"]
        keys |= needs.stand_ins(component, running, install.objects, project.guesses)
        project.components[component.name if more else ""] = keys
    return project


def _alone(tree: Tree, program: Program) -> Project:
    files = installs.crd_files(tree)
    crds = [obj for path in files for obj in tree.manifests[path] if is_crd(obj)]
    project = _with_its_program(program, None, crds)
    project.components[""] = program.alone or program.run
    project.setup += [({"apply": tree.name(p)} | _only(tree.manifests[p]), "") for p in files]
    if re.search(r"(?i)pods?\b|deployment|stateful_?set", tree.own_code):
        project.top |= SIMULATED_NODE
    return project


def _with_its_program(program: Program, install: Install | None, objects: list[Object]) -> Project:
    project = Project(program, install, {}, objects, dict(program.top), dict(program.guesses))
    if program.installs_crds and not project.has_crds:
        project.setup.append(({"run": list(program.installs_crds)}, ""))
    return project


def _only(objects: list[Object]) -> Keys:
    return {} if all(map(is_crd, objects)) else {"only": [CRDS.kind]}
