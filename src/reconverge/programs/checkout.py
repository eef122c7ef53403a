"""Build from a user's checkout in place of a pinned release. The checkout is only read."""

import json
import re
import shutil
import tomllib
from collections.abc import Sequence
from pathlib import Path

from reconverge.programs import cache, go
from reconverge.programs.job import Job


def go_module(checkout: Path) -> str | None:
    path = checkout / "go.mod"
    found = re.search(r'(?m)^module\s+"?([^\s"]+)', path.read_text()) if path.is_file() else None
    return found[1] if found else None


def replacing_folders(folder: Path) -> list[Path]:
    """Those from which the go.mod in a folder takes modules."""
    replacements = re.findall(r'=>\s*"?([./][^\s"]*)', (folder / "go.mod").read_text())
    return [(folder / replacement).resolve() for replacement in replacements]


def wrapped_module(folder: Path) -> Path | None:
    """The folder of a module above this one, if this one takes its code from there."""
    places = replacing_folders(folder)
    return next((above for above in folder.resolve().parents if above in places), None)


def python_project(checkout: Path) -> str:
    """The name of a checkout's Python package, read without running any of its code."""
    settings = checkout / "pyproject.toml"
    project = tomllib.loads(settings.read_text()).get("project", {}) if settings.is_file() else {}
    script = checkout / "setup.py"
    found = re.search(r"name=['\"]([\w.-]+)", script.read_text()) if script.is_file() else None
    return str(project.get("name") or (found[1] if found else checkout.name))


def pins(folder: Path, module: str) -> bool:
    """Whether the go.mod in a folder takes a module."""
    return bool(re.search(rf"(?m)\s{re.escape(module)} v\d", (folder / "go.mod").read_text()))


def programs_of(folder: Path, module: str) -> list[str]:
    """The `tool`s of the go.mod in a folder that are in a module."""
    pattern = rf"(?m)^(?:tool\s+|\s+)({re.escape(module)}(?:/\S+)?)$"
    return re.findall(pattern, (folder / "go.mod").read_text())


def build(
    name: str,
    checkout: Path,
    packages: Sequence[str],
    *,
    wrapper: Path | None,
    how: go.Settings,
    home: Path,
) -> go.Built:
    """Build a checkout's packages with its own go.mod, or a wrapper module that requires it."""

    def make(job: Job) -> None:
        if packages:
            # A vendor folder lacks the manifests of what it holds.
            go.compile_into(job, checkout, packages, how, flags=["-mod=readonly"])
            return
        assert wrapper
        copy = Path(shutil.copytree(wrapper, job.folder / "wrapper"))
        replaced = [*_replacements(job, wrapper), *_replacements(job, checkout)]
        edits = [
            f"-replace={replacement}"
            for replacement in (*replaced, f"{go_module(checkout)}={checkout}")
        ]
        go.run(job, copy, "mod", "edit", *edits)
        go.compile_into(job, copy, go.programs_in(job, copy), how, flags=["-mod=mod"])

    inputs = [str(checkout), *packages, str(wrapper), *how.words]
    return go.read(cache.entry(name, inputs, make, home=home))


def _replacements(job: Job, module: Path) -> list[str]:
    """A module's `replace` lines. Go obeys only the main module's, so a wrapper repeats them."""

    def spelt(side: dict[str, str]) -> str:
        path = str(module / side["Path"]) if side["Path"].startswith(".") else side["Path"]
        return "@".join(filter(None, (path, side.get("Version"))))

    found = json.loads(go.run(job, module, "mod", "edit", "-json")).get("Replace") or ()
    return [f"{spelt(replacement['Old'])}={spelt(replacement['New'])}" for replacement in found]
