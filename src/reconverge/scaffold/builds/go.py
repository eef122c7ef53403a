"""The main packages of a project's Go modules."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from reconverge.kube.resources import Object
from reconverge.scaffold import controller
from reconverge.scaffold.builds.program import Program
from reconverge.scaffold.tree import Tree, text_of

# Calls that a controller's main package makes, and a client's does not.
_STARTS_A_CONTROLLER = re.compile(r"NewManager\(|InformerFactory|leaderelection|[cC]ontroller\.")


@dataclass(frozen=True)
class Main:
    folder: Path
    module: Path
    """Both folders are relative to the project's."""
    score: int

    @property
    def is_nested(self) -> bool:
        return self.module != Path()

    @property
    def build(self) -> list[str]:
        within = ["-C", self.module.as_posix()] if self.is_nested else []
        package = _as_go_takes_it(self.folder.relative_to(self.module))
        return ["go", "build", *within, "-o", "{build}/manager", package]


def of(tree: Tree, container: Object) -> list[Program]:
    """For a project that is a Go module."""
    return _programs(mains(tree, container)) if (tree.root / "go.mod").is_file() else []


def in_a_subfolder(tree: Tree, container: Object) -> list[Program]:
    return _programs([main for main in mains(tree, container) if main.score > 0])


def _programs(found: list[Main]) -> list[Program]:
    names = [_as_go_takes_it(main.folder) for main in found]
    programs = []
    for main, name in zip(found[:2], names, strict=False):
        others = " or ".join([other for other in names if other != name][:3])
        programs.append(
            Program(
                f"the Go package {name}",
                {"build": main.build},
                {"command": ["manager"]},
                guesses={"build": f"the controller is not {others}"} if others else {},
            )
        )
    return programs


def _as_go_takes_it(folder: Path) -> str:
    return f"./{folder.as_posix()}".removesuffix("/.")


def mains(tree: Tree, container: Object) -> list[Main]:
    """The likeliest to be that container's program comes first."""
    recipes = "\n".join(map(text_of, tree.root.glob("*Dockerfile*")))
    words = " ".join(re.findall(r"\bgo\s+build\b(?:.*\\\n)*.*", recipes)).split()
    built = {Path(word.strip("\"'").removesuffix("main.go")) for word in words}
    image = str(container.get("image", "")).rpartition("/")[2].partition(":")[0]
    names = {image, *(Path(str(word)).name for word in (container.get("command") or ())[:1])}

    def score(folder: Path, code: str) -> int:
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

    found = [Main(folder, module, score(folder, code)) for folder, module, code in _sources(tree)]
    # Where the top module has a likely program, the modules below it are add-ons.
    if any(main.score > 0 and not main.is_nested for main in found):
        found = [main for main in found if not main.is_nested]
    return sorted(found, key=lambda main: (-main.score, main.is_nested))


def _sources(tree: Tree) -> Iterator[tuple[Path, Path, str]]:
    """The folder, the module's folder and the text of each file with a function `main`."""
    modules = {path.parent for path in tree.files if path.name == "go.mod"}
    for path, code in tree.sources(".go"):
        is_main = re.search(r"(?m)^package main\b", code) and re.search(r"(?m)^func main\(", code)
        is_left_out = re.search(r"(?m)^//go:build (ignore|tools)", code)
        module = next((folder for folder in path.parents if folder in modules), None)
        if is_main and module and not (is_left_out or tree.is_aside(path)):
            yield path.parent.relative_to(tree.root), module.relative_to(tree.root), code
