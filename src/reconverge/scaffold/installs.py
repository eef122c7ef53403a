"""How a project installs its operator: a kustomization, plain manifests or Helm charts."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reconverge.base import yaml_loader
from reconverge.base.errors import BadInputError
from reconverge.base.files import shown
from reconverge.kube import merge_patch
from reconverge.kube.resources import CRDS, Object, is_built_in_group
from reconverge.scaffold.tree import Tree, text_of
from reconverge.targets.deployment import WORKLOADS
from reconverge.targets.sources import ComponentSources
from reconverge.targets.spec import Chart, Component

RELEASE = "operator"
"""The name of the Helm release, which most charts put into the names of their objects."""
NO_NAMESPACE = "the-trials-namespace"
"""What charts are rendered into, to tell their own choice of a namespace from ours."""
_USUAL = re.compile(r"default|standalone|install")


@dataclass(frozen=True)
class Install:
    what: str
    objects: list[Object]
    manifests: tuple[str, ...] = ()
    charts: tuple[Object, ...] = ()
    """The keys of each."""

    @property
    def keys(self) -> dict[str, Any]:
        """Those of `run`."""
        keys: dict[str, list[Any]] = {"manifests": list(self.manifests), "helm": list(self.charts)}
        return {key: values if values[1:] else values[0] for key, values in keys.items() if values}


def every(tree: Tree, refusals: list[str]) -> Iterator[Install]:
    """Those that hold a workload. `refusals` gets the reason for each that cannot be read."""
    seen: list[list[Object]] = []
    for candidate in dict.fromkeys(_candidates(tree)):
        try:
            install = _read(tree, candidate)
        except BadInputError as error:
            refusals.append(str(error))
            continue
        is_new = not any(_has_the_same(install.objects, earlier) for earlier in seen)
        if is_new and _runs(install.objects):
            seen.append(install.objects)
            yield install if any(map(is_crd, install.objects)) else _with_crds(tree, install)


def _has_the_same(objects: list[Object], others: list[Object]) -> bool:
    return len(objects) == len(others) and all(obj in others for obj in objects)


def is_crd(obj: Object) -> bool:
    return obj["kind"] == CRDS.kind and "names" in (obj.get("spec") or {})


def is_built_in(obj: Object) -> bool:
    return is_built_in_group(group_of(obj))


def group_of(obj: Object) -> str:
    return str(obj["apiVersion"]).rpartition("/")[0]


def crd_files(tree: Tree) -> list[Path]:
    """The files that define the project's CRDs, each CRD only once."""
    files = [path for path, found in tree.manifests.items() if any(map(is_crd, found))]
    own = [path for path in files if not tree.is_aside(path)]
    return _without_repeats(tree, own or files)


def _candidates(tree: Tree) -> Iterator[Path]:
    """The likeliest first: what is complete comes before what may be only a part."""
    root, bases = tree.root, tree.root / "config/crd/bases"
    if (root / "PROJECT").is_file() and bases.parent.is_dir() and not any(bases.glob("*")):
        raise BadInputError(f"{shown(bases)}: is empty. Run `make manifests`.")
    if (root / "config/default").is_dir():
        yield root / "config/default"
    own = [path for path in tree.files if not tree.is_aside(path)]
    whole = (path for path in own if "patch" not in path.name.lower())
    running = [path for path in whole if _runs(tree.manifests.get(path, ()))]
    yield from (path for path in running if any(map(is_crd, tree.manifests[path])))
    yield from (path.parent for path in own if path.name == "Chart.yaml")
    layers = [path.parent for path in own if path.stem.lower() == "kustomization"]
    yield from sorted(layers, key=lambda folder: not _USUAL.search(folder.name))
    yield from running
    yield from (path for path in tree.manifests if _runs_the_operator(tree, path))


def _runs_the_operator(tree: Tree, path: Path) -> bool:
    """Some projects keep their only install among their examples."""
    kinds = {obj["kind"] for obj in tree.manifests[path]}
    is_named = re.search(r"operator|controller", path.name)
    return bool(is_named) and _runs(tree.manifests[path]) and "ServiceAccount" in kinds


def _read(tree: Tree, path: Path) -> Install:
    name = tree.name(path)
    if (path / "Chart.yaml").is_file():
        keys: Object = {"chart": name, "release": RELEASE}
        if values := _without_absent_subcharts(path):
            keys["values"] = values
        objects = _objects_of(tree, Component(helm=(Chart(**keys),)))
        return Install(f"the Helm chart {name}", objects, charts=(keys,))
    what = f"the kustomization {name}"
    names: tuple[str, ...] = (name,)
    if path.is_file():
        # Files beside it are a part of the same install, unless they repeat it or are samples.
        beside = (p for p in tree.manifests if p.parent == path.parent and not tree.is_aside(p))
        parts = (part for part in beside if all(map(is_built_in, tree.manifests[part])))
        what, names = f"the manifest {name}", _names(tree, _without_repeats(tree, [path, *parts]))
    return Install(what, _objects_of(tree, Component(manifests=names)), names)


def _without_absent_subcharts(chart: Path) -> Object:
    """The values that switch off each subchart that was never fetched, and has a condition."""
    about = yaml_loader.load_first(chart / "Chart.yaml", text_of(chart / "Chart.yaml"))
    values: Object = {}
    for needed in (about.get("dependencies") if isinstance(about, dict) else None) or ():
        if needed.get("condition") and not any(chart.glob(f"charts/{needed.get('name')}*")):
            off: Any = False
            for key in reversed(needed["condition"].split(",")[0].strip().split(".")):
                off = {key: off}
            values = merge_patch.applied(values, off)
    return values


def _names(tree: Tree, files: list[Path]) -> tuple[str, ...]:
    return tuple(map(tree.name, files))


def _objects_of(tree: Tree, spec: Component) -> list[Object]:
    values = {"namespace": NO_NAMESPACE}
    return ComponentSources(RELEASE, spec, tree.root, values, literal=True).without_a_cluster()


def _with_crds(tree: Tree, install: Install) -> Install:
    """Add the CRDs that are installed apart: by a chart of their own, or from files."""
    for chart in (path.parent for path in tree.files if path.name == "Chart.yaml"):
        with contextlib.suppress(BadInputError):
            other = _read(tree, chart)
            if other.objects and all(map(is_crd, other.objects)):
                objects, charts = other.objects + install.objects, other.charts + install.charts
                return Install(install.what, objects, install.manifests, charts)
    files = [path for path in crd_files(tree) if all(map(is_crd, tree.manifests[path]))]
    objects = [obj for path in files for obj in tree.manifests[path]] + install.objects
    names = (*_names(tree, files), *install.manifests)
    return Install(install.what, objects, names, install.charts)


def _runs(objects: Iterable[Object]) -> bool:
    return any(obj["kind"] in WORKLOADS for obj in objects)


def _without_repeats(tree: Tree, files: list[Path]) -> list[Path]:
    kept, seen = [], set[tuple[str, str]]()
    for path in files:
        names = {(obj["kind"], obj["metadata"].get("name")) for obj in tree.manifests[path]}
        if seen.isdisjoint(names):
            kept.append(path)
            seen |= names
    return kept
