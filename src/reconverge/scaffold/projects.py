"""The kinds of project that are recognised, and how each is run."""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reconverge.base import text
from reconverge.base.errors import BadInputError
from reconverge.base.files import shown
from reconverge.kube import manifests
from reconverge.kube.resources import CRDS, Object
from reconverge.scaffold.tree import Tree
from reconverge.targets import sources
from reconverge.targets.deployment import WORKLOADS
from reconverge.targets.spec import Chart, Component

_ON_PYPI = {"yaml": "pyyaml", "pykube": "pykube-ng"}
_BUILT_IN_GROUPS = ("apps", "batch", "policy", "autoscaling")


@dataclass
class Project:
    what: str
    run: dict[str, Any]
    objects: list[Object]
    """What `run` and `setup` install."""
    installed_from: list[Path] = field(default_factory=list)
    top: dict[str, Any] = field(default_factory=dict)
    """More keys for the top of the file."""
    guesses: dict[str, str] = field(default_factory=dict)
    """What is unsure about a key."""
    sign_of_done: str = "create"
    """What to wait for, if the source names no condition."""


def recognise(tree: Tree) -> Project:
    for attempt in (_kubebuilder, _python, _chart, _plain):
        if project := attempt(tree):
            return project
    raise BadInputError(
        f"{shown(tree.root)}: holds no PROJECT file, kopf handlers, Chart.yaml or manifest of a "
        "Deployment. Run `reconverge init` in the operator's folder, or write target.yaml by hand."
    )


def is_built_in(obj: Object) -> bool:
    group = obj["apiVersion"].rpartition("/")[0]
    return not group or group in _BUILT_IN_GROUPS or group.endswith(".k8s.io")


def _kubebuilder(tree: Tree) -> Project | None:
    root, config = tree.root, "config/default"
    if not (root / "PROJECT").is_file():
        return None
    if (root / "config/crd").is_dir() and not any(root.glob("config/crd/bases/*")):
        raise BadInputError(f"{shown(root / 'config/crd/bases')}: is empty. Run `make manifests`.")
    objects = manifests.read(root / config)
    main = next((d for d in ("./cmd", ".") if (root / d / "main.go").is_file()), None)
    if main:
        build = ["go", "build", "-o", "{build}/manager", main]
        run = {"command": ["manager"], "manifests": config}
        return Project("a Kubebuilder project", run, objects, top={"build": build})
    image = "localhost/operator:dev"
    return Project(
        "an Operator SDK project",
        {"image": image, "manifests": config},
        objects,
        top={"build": ["make", "docker-build", f"IMG={image}"]},
        guesses={"build": "how its image is built"},
    )


def _python(tree: Tree) -> Project | None:
    handlers = {p: code for p, code in tree.sources(".py") if re.search(r"(?m)^@kopf\.", code)}
    if not handlers:
        return None
    crds = [path for path, found in tree.manifests.items() if any(map(is_crd, found))]
    listed = _requirements(tree.root / "requirements.txt")
    if not (packages := listed):
        imported = re.findall(r"(?m)^(?:import|from) (\w+)", "\n".join(handlers.values()))
        local = {
            part.removesuffix(".py") for path in tree.files for part in Path(tree.name(path)).parts
        }
        outside = sorted(set(imported) - sys.stdlib_module_names - local | {"kopf"})
        packages = [_ON_PYPI.get(name, name) for name in outside]
    command = ["kopf", "run", "--standalone", "--namespace", "{namespace}"]
    setup = [{"apply": tree.name(path)} | _only(tree.manifests[path]) for path in crds]
    return Project(
        "a kopf operator",
        {"command": [*command, *map(tree.name, handlers)]},
        [
            obj
            for found in tree.manifests.values()
            for obj in found
            if is_crd(obj) or "rules" in obj
        ],
        top={"versions": {"dev": {"pypi": packages}}} | ({"setup": setup} if setup else {}),
        guesses={} if listed else {"versions": "the packages that it imports"},
        sign_of_done=r"jsonpath={.metadata.annotations.kopf\.zalando\.org/last-handled-configuration}",
    )


def _requirements(path: Path) -> list[str]:
    """Its packages, without their hashes. None at all if it leans on another file or a checkout."""
    lines = text.read(path, most_bytes=2**20).splitlines() if path.is_file() else []
    if any(re.match(r"-[re]|--requirement|--editable", line) for line in lines):
        return []
    return [re.split(r" +(?:#|\\|--)", line)[0].strip() for line in lines if line[:1].isalnum()]


def _chart(tree: Tree) -> Project | None:
    charts = [path.parent for path in tree.files if path.name == "Chart.yaml"]
    if not charts:
        return None
    name = tree.name(charts[0])
    objects = sources.objects_of(
        "operator", Component(helm=Chart(chart=name)), tree.root, {"namespace": "default"}
    )
    guesses = {"helm": "the first of several charts"} if charts[1:] else {}
    return Project("a Helm chart", {"helm": name}, objects, guesses=guesses)


def _plain(tree: Tree) -> Project | None:
    kinds = {o["spec"]["names"]["kind"] for f in tree.manifests.values() for o in f if is_crd(o)}
    files = [p for p, found in tree.manifests.items() if {o["kind"] for o in found} - kinds]
    running = [p for p in files if any(obj["kind"] in WORKLOADS for obj in tree.manifests[p])]
    if not running:
        return None
    folder = running[0].parent
    if (folder / "kustomization.yaml").is_file():
        return Project("a kustomization", {"manifests": tree.name(folder)}, manifests.read(folder))
    files = [p for p in files if folder in p.parents or all(map(is_crd, tree.manifests[p]))]
    return Project(
        "plain manifests",
        {"manifests": list(map(tree.name, files))},
        [obj for path in files for obj in tree.manifests[path]],
        installed_from=files,
        guesses={"manifests": "the files that install it"},
    )


def is_crd(obj: Object) -> bool:
    return obj["kind"] == CRDS.kind and "names" in (obj.get("spec") or {})


def _only(objects: list[Object]) -> dict[str, Any]:
    return {} if all(map(is_crd, objects)) else {"only": [CRDS.kind]}
