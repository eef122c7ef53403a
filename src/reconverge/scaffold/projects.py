"""The kinds of project that are recognised, and how each is built and run."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reconverge.base import text
from reconverge.base.errors import BadInputError
from reconverge.base.files import shown
from reconverge.kube.resources import CRDS, Object
from reconverge.scaffold import controller, foreign_crds, installs, needs
from reconverge.scaffold.installs import Install, is_crd
from reconverge.scaffold.tree import Tree
from reconverge.targets import deployment

_ON_PYPI = {"yaml": "pyyaml", "pykube": "pykube-ng"}
_IMAGE = "localhost/operator:dev"
# kopf tries a failed handler again after 60 s.
_KOPF_TIMEOUT = "90s"
# More CRDs of other projects than this are integrations, and would slow each cluster's start.
_MOST_NEEDED = 5


@dataclass
class Project:
    what: str
    components: dict[str, dict[str, Any]]
    """The keys of each."""
    objects: list[Object]
    """What `run` and `setup` install."""
    top: dict[str, Any] = field(default_factory=dict)
    """More keys for the top of the file."""
    setup: list[dict[str, Any]] = field(default_factory=list)
    optional: list[dict[str, Any]] = field(default_factory=list)
    """Set-up steps that it probably works without."""
    lacking: list[str] = field(default_factory=list)
    """Other projects' API groups that it may watch, and that nothing installs."""
    guesses: dict[str, str] = field(default_factory=dict)
    """What is unsure about a key."""
    watches: str = ""
    """The only namespace that it watches, if that is not the trial's."""
    timeout: str = ""
    """For waits, if its framework retries too slowly for the default."""


def recognise(tree: Tree) -> Project:
    _refuse_a_folder_of_projects(tree)
    if project := _kopf(tree):
        return project
    refusals: list[str] = []
    if install := installs.find(tree, refusals):
        return _installed(tree, install)
    raise BadInputError(
        f"{shown(tree.root)}: holds no kopf handlers, and no chart, kustomization or manifest with "
        "a Deployment. Run `reconverge init` in the operator's folder, or write target.yaml."
        + "".join(f"\n  {refusal}" for refusal in refusals[:3])
    )


def _refuse_a_folder_of_projects(tree: Tree) -> None:
    marked = [p.parent for p in tree.files if p.name == "PROJECT" and not tree.is_aside(p)]
    if marked and tree.root not in marked and not controller.go_packages(tree, {}):
        commands = "".join(f"\n  reconverge init {shown(folder)}" for folder in marked)
        raise BadInputError(f"{shown(tree.root)}: its operators are in subfolders. Run:{commands}")


def _installed(tree: Tree, install: Install) -> Project:
    found = deployment.split(install.objects, installs.NO_NAMESPACE)
    main, *more = running = controller.workloads_of(found)
    foreign = foreign_crds.of(tree, install.objects)
    project = Project(install.what, {}, install.objects, lacking=foreign.lacking)
    (project.optional if foreign.steps[_MOST_NEEDED:] else project.setup).extend(foreign.steps)
    program = _program(tree, controller.container_of(main), project)
    if "command" in program and needs.makes_pods(install.objects):
        project.top["cluster"] = {"node": "simulated"}
    project.watches = needs.only_namespace(main, install.objects)
    if left_out := [other.name for other in found if other not in running]:
        project.guesses["workload"] = f"that it works without {', '.join(left_out)}"
    for component in running:
        keys = program | install.keys | ({"workload": component.name} if found[1:] else {})
        if (container := controller.container_of(component)) is not component.container:
            keys["container"] = container["name"]
        keys |= needs.stand_ins(component, running, install.objects, project.guesses)
        project.components[component.name if more else ""] = keys
    return project


def _program(tree: Tree, container: Object, project: Project) -> dict[str, Any]:
    """Put the build of the checkout into the project, and return the keys that run it."""
    if packages := controller.go_packages(tree, container):
        project.top["build"] = ["go", "build", "-o", "{build}/manager", packages[0]]
        if packages[1:]:
            project.guesses["build"] = f"the controller is not {' or '.join(packages[1:4])}"
        return {"command": ["manager"]}
    if (tree.root / "Dockerfile").is_file():
        # A Makefile's docker-build may push, and may ignore IMG.
        project.top["build"] = ["docker", "build", "--tag", _IMAGE, "."]
        project.guesses["build"] = "how its image is built"
        return {"image": _IMAGE}
    project.guesses["image"] = (
        "no source was found, so this runs the published image and tests no edit of yours. "
        "To test a checkout, add `build`, and write `command` in place of this line"
    )
    return {"image": container.get("image") or _IMAGE}


def _kopf(tree: Tree) -> Project | None:
    found = {p: code for p, code in tree.sources(".py") if re.search(r"(?m)^@kopf\.", code)}
    handlers = {p: code for p, code in found.items() if not tree.is_aside(p)}
    if not handlers and (not found or (tree.root / "go.mod").is_file()):
        return None
    handlers = handlers or found
    code, crds = "\n".join(handlers.values()), installs.crd_files(tree)
    listed = _requirements(tree.root / "requirements.txt")
    top: dict[str, Any] = {"versions": {"dev": {"pypi": listed or list(_imported(tree, code))}}}
    objects = [obj for manifest in tree.manifests.values() for obj in manifest if "rules" in obj]
    if needs.makes_pods(objects) or re.search(r"(?i)pods?\b|deployment|stateful_?set", code):
        top["cluster"] = {"node": "simulated"}
    command = ["kopf", "run", "--standalone", "--namespace", "{namespace}"]
    return Project(
        "a kopf operator",
        {"": {"command": [*command, *map(tree.name, handlers)]}},
        [obj for path in crds for obj in tree.manifests[path] if is_crd(obj)],
        top,
        setup=[{"apply": tree.name(path)} | _only(tree.manifests[path]) for path in crds],
        guesses={} if listed else {"versions": "the packages that it imports"},
        timeout=_KOPF_TIMEOUT,
    )


def _imported(tree: Tree, code: str) -> Iterator[str]:
    imported = set(re.findall(r"(?m)^(?:import|from) (\w+)", code))
    local = {part.removesuffix(".py") for p in tree.files for part in Path(tree.name(p)).parts}
    outside = sorted(imported - sys.stdlib_module_names - local | {"kopf"})
    return (_ON_PYPI.get(name, name) for name in outside)


def _requirements(path: Path) -> list[str]:
    """Its packages, without their hashes. None at all if it leans on another file or a checkout."""
    lines = text.read(path, most_bytes=2**20).splitlines() if path.is_file() else []
    if any(re.match(r"-[re]|--requirement|--editable", line) for line in lines):
        return []
    return [re.split(r" +(?:#|\\|--)", line)[0].strip() for line in lines if line[:1].isalnum()]


def _only(objects: list[Object]) -> dict[str, Any]:
    return {} if all(map(is_crd, objects)) else {"only": [CRDS.kind]}
