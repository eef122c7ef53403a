"""The packages that a Python project asks for, as pip is to be given them."""

import contextlib
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from reconverge.programs.pypi import name_of
from reconverge.scaffold.tree import Tree, text_of, toml_of

_ON_PYPI = {"yaml": "pyyaml", "pykube": "pykube-ng", "dateutil": "python-dateutil"}
_FOR_DEVELOPERS = re.compile(r"dev|test|doc|lint")
_LISTS = ("requirements*.txt", "requirements/*.txt")


def of(tree: Tree, near: Path) -> list[str]:
    """Those in the folder `near`, or in the nearest above it. Else those of any other folder."""
    above = [folder for folder in (near, *near.parents) if folder.is_relative_to(tree.root)]
    others = (path.parent for path in tree.named(*_LISTS) if not tree.is_aside(path))
    for folder in (*above, *others):
        if found := _locked(folder) or _listed(tree, folder) or _declared(folder):
            return found
    return []


def imported(tree: Tree, code: str) -> list[str]:
    names = set(re.findall(r"(?m)^(?:import|from) (\w+)", code))
    local = {part.removesuffix(".py") for p in tree.files for part in Path(tree.name(p)).parts}
    return [_ON_PYPI.get(name, name) for name in sorted(names - sys.stdlib_module_names - local)]


def _listed(tree: Tree, folder: Path) -> list[str]:
    files = sorted(
        (p for pattern in _LISTS for p in folder.glob(pattern)), key=lambda p: len(p.name)
    )
    return [f"-r{tree.name(path)}" for path in files if not _FOR_DEVELOPERS.search(path.name)][:1]


def _declared(folder: Path) -> list[str]:
    about = toml_of(folder / "pyproject.toml")
    poetry = about.get("tool", {}).get("poetry", {}).get("dependencies", {})
    listed = about.get("project", {}).get("dependencies")
    return list(listed or (name for name in poetry if name != "python"))


def _locked(folder: Path) -> list[str]:
    with contextlib.suppress(ValueError, KeyError):
        packages = json.loads(text_of(folder / "Pipfile.lock"))["default"]
        return [_pin(name, about) for name, about in packages.items() if "version" in about]
    for name in ("uv.lock", "poetry.lock", "pdm.lock"):
        if packages := toml_of(folder / name).get("package"):
            return _pinned(_declared(folder), {name_of(p["name"]): p for p in packages})
    return []


def _pin(name: str, about: dict[str, Any]) -> str:
    return "; ".join(filter(None, (name + about["version"], about.get("markers"))))


def _pinned(wanted: list[str], locked: dict[str, dict[str, Any]]) -> list[str]:
    """A lock also has the developers' tools, and packages for other systems. Those are left out."""
    pins: dict[str, str] = {}
    due = [requirement for requirement in wanted if ";" not in requirement]
    while due:
        requirement = due.pop()
        name, extras = name_of(requirement), "".join(re.findall(r"\[.*?\]", requirement)[:1])
        if name in locked and name not in pins:
            pins[name] = f"{name}{extras}=={locked[name]['version']}"
            due[:0] = _always_needed_by(locked[name])
    unpinned = [requirement for requirement in wanted if name_of(requirement) not in pins]
    return [*sorted(pins.values()), *unpinned]


def _always_needed_by(package: dict[str, Any]) -> Iterator[str]:
    """Poetry has a table, uv a list of tables, and PDM a list of requirements."""
    needs = package.get("dependencies", ())
    if isinstance(needs, dict):
        yield from (name for name, about in needs.items() if "marker" not in repr(about))
        return
    for need in needs:
        if isinstance(need, str) and ";" not in need:
            yield need
        elif isinstance(need, dict) and "marker" not in need:
            yield need["name"]
