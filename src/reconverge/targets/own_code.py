"""Which of the files on a running target's stack are its own, and not a library's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from reconverge.base import bundled, git
from reconverge.programs import checkout, go
from reconverge.targets import build
from reconverge.targets.target import Target


@dataclass(frozen=True)
class OwnCode:
    pattern: str
    """A regular expression for both Go and Python. Its last group is the path to show."""
    source: str
    """What those paths are relative to, within the user's git checkout. Empty if none has them."""
    go_modules: dict[str, Path]
    """The folder of each of its own modules, as far as that is known."""
    language: Literal["Go", "Python", "Java", "Rust"] | None
    """That whose coverage is measured."""


def of(target: Target, version: str, built: Sequence[go.Built]) -> OwnCode:
    modules = [module for made in built for module in made.own_modules]
    folder = _go_module_folder(target, version, modules)
    packages: list[str] = []
    folders = {m: made.modules[m] for made in built for m in made.own_modules if m in made.modules}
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
    return OwnCode(pattern, _within_its_checkout(folder), folders, "Go" if folders else "Python")


def _go_module_folder(target: Target, version: str, modules: Sequence[str]) -> Path | None:
    """That of the user's own module, if the target is built from one."""
    spec = target.spec.versions[version]
    if target.source:
        return target.source if checkout.go_module(target.source) else None
    if modules:
        # The first is taken for the operator, and any others for its helpers.
        local = ((target.folder / name).resolve() for name in spec.go if name.startswith("."))
        return next((f for f in local if checkout.go_module(f) == modules[0]), None)
    if command := spec.build or target.spec.build:
        return build.go_module_folder(command, target.folder)
    return None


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
