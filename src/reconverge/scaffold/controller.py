"""Which workload, container and Go program of a project are its controller."""

import re
from collections.abc import Iterator
from pathlib import Path

from reconverge.kube.resources import Object
from reconverge.scaffold.tree import Tree
from reconverge.targets.deployment import Deployment

_CONTROLLER = re.compile(r"controller|operator|manager")
_HELPER = re.compile(r"proxy|webhook|cert|dashboard|\bui\b|\bdb\b|ctl\b|\bcli\b|gen\b|plugin")
# Calls that a controller's main package makes, and a client's does not.
_STARTS_A_CONTROLLER = re.compile(r"NewManager\(|InformerFactory|leaderelection|[cC]ontroller\.")


def container_of(workload: Deployment) -> Object:
    """The first, unless another looks more like a controller."""
    best: Object = max(workload.pod["containers"], key=_container_score)
    return best


def workloads_of(found: list[Deployment]) -> list[Deployment]:
    """The controller's workload, and then the others that run the same image."""

    def score(workload: Deployment) -> int:
        return _score(workload.name) + _container_score(container_of(workload))

    main = max(found, key=score)
    image = container_of(main).get("image")
    return [main, *(w for w in found if w is not main and container_of(w).get("image") == image)]


def go_packages(tree: Tree, container: Object) -> list[str]:
    """The module's main packages, the likeliest to be that container's program first."""
    if not (tree.root / "go.mod").is_file():
        return []
    recipes = "\n".join(
        path.read_text(encoding="utf-8", errors="replace")
        for path in tree.root.glob("*Dockerfile*")
        if path.is_file()
    )
    words = " ".join(re.findall(r"\bgo\s+build\b(?:.*\\\n)*.*", recipes)).split()
    built = {Path(word.strip("\"'").removesuffix("main.go")) for word in words}
    image = str(container.get("image", "")).rpartition("/")[2].partition(":")[0]
    names = {image, *(Path(str(word)).name for word in (container.get("command") or ())[:1])}

    def score(package: tuple[Path, str]) -> int:
        folder, code = package
        score = _score(folder.as_posix())
        if folder in built:
            score += 4
        if names & set(folder.parts):
            score += 2
        if _STARTS_A_CONTROLLER.search(code):
            score += 2
        if folder.as_posix() in (".", "cmd"):
            score += 1
        return score

    ranked = sorted(_mains(tree), key=score, reverse=True)
    return [f"./{folder.as_posix()}".removesuffix("/.") for folder, _ in ranked]


def _mains(tree: Tree) -> Iterator[tuple[Path, str]]:
    modules = {path.parent for path in tree.files if path.name == "go.mod"} - {tree.root}
    for path, code in tree.sources(".go"):
        is_main = re.search(r"(?m)^package main\b", code) and re.search(r"(?m)^func main\(", code)
        is_left_out = re.search(r"(?m)^//go:build (ignore|tools)", code)
        if is_main and not (is_left_out or tree.is_aside(path) or modules & set(path.parents)):
            yield path.parent.relative_to(tree.root), code


def _container_score(container: Object) -> int:
    return _score(str(container.get("name"))) + _score(str(container.get("image")))


def _score(name: str) -> int:
    score = 1 if _CONTROLLER.search(name) else 0
    return score - 2 if _HELPER.search(name) else score
