"""Which of the files on a running target's stack are its own, and not a library's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from reconverge.base import bundled, git
from reconverge.base.languages import LanguageName
from reconverge.programs import checkout, go
from reconverge.targets import build
from reconverge.targets.target import Target

_BUILDS_WITH: dict[str, LanguageName] = {
    "cargo": "Rust",
    **dict.fromkeys(("mvn", "mvnw", "gradle", "gradlew", "javac"), "Java"),
}
_OF_JAVA = ("pom.xml", "build.gradle", "build.gradle.kts")


@dataclass(frozen=True)
class OwnCode:
    pattern: str
    """A regular expression for both Go and Python. Its last group is the path to show."""
    source: str
    """What those paths are relative to, within the user's git checkout. Empty if none has them."""
    go_modules: dict[str, Path]
    """The folder of each of its own modules, as far as that is known."""
    language: LanguageName | None
    """That whose coverage is measured."""
    folder: Path
    """Outside Go, the one with its sources."""


def of(target: Target, version: str, built: Sequence[go.Built]) -> OwnCode:
    modules = [module for made in built for module in made.own_modules]
    folder = _go_module_folder(target, version, modules)
    packages: list[str] = []
    folders = {m: made.modules[m] for made in built for m in made.own_modules if m in made.modules}
    folders = _taken_from_folders(target, version, modules) | folders
    if folder:
        modules.append(checkout.go_module(folder) or "")
        folders[modules[-1]] = folder
    elif not modules:
        folder, packages = _python_code(target, version)
    # With -trimpath, Go names a file by its module. A version in any other place is a library's.
    prefixes = [f"{re.escape(module)}(?:@[^/]+)?" for module in dict.fromkeys(modules) if module]
    if folder:
        prefixes.append(re.escape(str(folder)))
    path = "[^@]+"
    if packages:
        prefixes.append(".*/site-packages")
        path = f"(?:{'|'.join(map(re.escape, packages))})/.*"
    pattern = f"^(?:{'|'.join(prefixes)})/({path})$"
    language = "Go" if folders or not folder else _other_language(target, version, folder)
    return OwnCode(
        pattern, _within_its_checkout(folder), folders, language, folder or target.folder
    )


def _other_language(target: Target, version: str, top: Path) -> LanguageName | None:
    """As far as its commands tell, and then the files from its folder up to `top`."""
    spec = target.spec.versions[version]
    processes = (part for part in target.spec.components.values() if not part.is_pod)
    if not (runs := _names_in([word for part in processes for word in part.command])):
        return None
    if spec.pypi:
        return "Python"
    if language := _language_built(target, version):
        return language
    here = target.folder.resolve()
    above = (folder for folder in (here, *here.parents) if folder.is_relative_to(top))
    near = {name for f in above for name in (*_OF_JAVA, "Cargo.toml") if (f / name).exists()}
    if any(name.startswith("python") or name.endswith(".py") for name in runs):
        near.clear()
    if "java" in runs or near.intersection(_OF_JAVA):
        return "Java"
    return "Rust" if "Cargo.toml" in near and (spec.build or target.spec.build) else "Python"


def _language_built(target: Target, version: str) -> LanguageName | None:
    names = _names_in(target.spec.versions[version].build or target.spec.build)
    return next((_BUILDS_WITH[name] for name in names if name in _BUILDS_WITH), None)


def _names_in(command: Sequence[str]) -> list[str]:
    """Without their folders. One word of a command may be a script."""
    return [Path(word).name for word in " ".join(command).split()]


def _go_module_folder(target: Target, version: str, modules: Sequence[str]) -> Path | None:
    """That of the user's own module, if the target is built from one."""
    spec = target.spec.versions[version]
    if target.source:
        return target.source if checkout.go_module(target.source) else None
    if modules:
        # The first is taken for the operator, and any others for its helpers.
        local = ((target.folder / name).resolve() for name in spec.go if name.startswith("."))
        return next((f for f in local if checkout.go_module(f) == modules[0]), None)
    command = spec.build or target.spec.build
    if command and (command[0] == "go" or not _language_built(target, version)):
        return next(iter(build.go_module_folders(command, target.folder)), None)
    return None


def _taken_from_folders(target: Target, version: str, modules: Sequence[str]) -> dict[str, Path]:
    """Those of the modules that a folder under `go` takes from another with `replace`."""
    local = (name for name in target.spec.versions[version].go if name.startswith("."))
    places = (place for name in local for place in checkout.replacing_folders(target.folder / name))
    found = {checkout.go_module(place): place for place in places}
    return {module: found[module] for module in modules if module in found}


def _python_code(target: Target, version: str) -> tuple[Path, list[str]]:
    """The folder with the user's files, and its packages if a copy of those is installed."""
    names = (name for name in target.spec.versions[version].pypi if name.startswith((".", "/")))
    installed = [(target.folder / name.partition("[")[0]).resolve() for name in names]
    for project in [target.source] if target.source else installed:
        for folder in (project / "src", project):
            if packages := sorted(path.parent.name for path in folder.glob("*/__init__.py")):
                return folder, packages
    folder = target.folder.resolve()
    if folder.is_relative_to(bundled.FIXTURES):
        return folder, []
    return git.checkout_of(folder) or folder, []


def _within_its_checkout(folder: Path | None) -> str:
    if not folder or folder.is_relative_to(bundled.FIXTURES):
        return ""
    top = git.checkout_of(folder)
    return folder.relative_to(top).as_posix() if top and folder.is_relative_to(top) else ""
