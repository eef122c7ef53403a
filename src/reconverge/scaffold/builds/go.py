"""The main packages of a Go module."""

import re
from collections.abc import Iterator
from pathlib import Path

from reconverge.kube.resources import Object
from reconverge.scaffold import controller
from reconverge.scaffold.builds.program import Program
from reconverge.scaffold.tree import Tree, text_of

# Calls that a controller's main package makes, and a client's does not.
_STARTS_A_CONTROLLER = re.compile(r"NewManager\(|InformerFactory|leaderelection|[cC]ontroller\.")


def of(tree: Tree, container: Object) -> list[Program]:
    found = packages(tree, container)
    programs = []
    for package in found[:2]:
        others = " or ".join([other for other in found if other != package][:3])
        programs.append(
            Program(
                f"the Go package {package}",
                {"build": ["go", "build", "-o", "{build}/manager", package]},
                {"command": ["manager"]},
                guesses={"build": f"the controller is not {others}"} if others else {},
            )
        )
    return programs


def packages(tree: Tree, container: Object) -> list[str]:
    """The module's main packages, the likeliest to be that container's program first."""
    if not (tree.root / "go.mod").is_file():
        return []
    recipes = "\n".join(map(text_of, tree.root.glob("*Dockerfile*")))
    words = " ".join(re.findall(r"\bgo\s+build\b(?:.*\\\n)*.*", recipes)).split()
    built = {Path(word.strip("\"'").removesuffix("main.go")) for word in words}
    image = str(container.get("image", "")).rpartition("/")[2].partition(":")[0]
    names = {image, *(Path(str(word)).name for word in (container.get("command") or ())[:1])}

    def score(package: tuple[Path, str]) -> int:
        folder, code = package
        score = controller.score(folder.as_posix())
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
