"""Take a baseline from an earlier run, if nothing that went into it has changed since."""

import contextlib
import functools
import hashlib
import itertools
import os
import re
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from reconverge.base.files import write_whole
from reconverge.clusters.cluster import Cluster
from reconverge.clusters.embedded import Embedded
from reconverge.results.folder import LATEST
from reconverge.targets.release import Release
from reconverge.trial.case import Case
from reconverge.workload.steps import Run, Suite

_FILE = "inputs.sha256"
# What a target writes may depend on the date.
_KEPT_FOR = 12 * 3600
_MOST_FILES = 20_000
_NO_INPUT = (".git", ".venv", "node_modules", "__pycache__", ".pytest_cache")
_WORD = re.compile(r"""[^\s'"=:,()\[\]]+""")
_LEAVES = re.compile(r"^/[^/]|(^|/)\.\.(/|$)")
# A shell or pytest changes these by itself, and we add to the last.
_VOLATILE = ("_", "OLDPWD", "SHLVL", "PYTEST_", "COLUMNS", "LINES", "no_proxy")


class _UnknownError(Exception):
    """Some of a folder's files cannot be followed."""


class KeptBaselines:
    def __init__(self, run: Path) -> None:
        self._run = run
        self._inputs: dict[tuple[str, str], str] = {}

    def inputs(self, case: Case, release: Release, cluster: Cluster) -> str:
        """A digest of all that goes into a baseline. Empty if some of it cannot be known."""
        key = release.key, case.workload
        if key not in self._inputs:
            self._inputs[key] = ""
            with contextlib.suppress(OSError, ValueError, _UnknownError):
                if _has_runs(self._run.parent) and isinstance(cluster, Embedded):
                    self._inputs[key] = _digest(case, release) if _is_contained(release) else ""
        return self._inputs[key]

    def copy_to(self, folder: Path, inputs: str) -> bool:
        """Fill a baseline's folder from an earlier run. Return whether there was one that fits."""
        marks = self._run.parent.glob(f"*/baselines/{folder.name}/{_FILE}") if inputs else ()
        for mark in sorted(marks, reverse=True):
            try:
                if mark.read_text() == inputs and time.time() < mark.stat().st_mtime + _KEPT_FOR:
                    shutil.copytree(mark.parent, folder)
                    return True
            except OSError:
                shutil.rmtree(folder, ignore_errors=True)
        return False

    def keep(self, folder: Path, inputs: str) -> None:
        """Offer a sound baseline to later runs."""
        if inputs:
            write_whole(folder / _FILE, inputs)


def _has_runs(folder: Path) -> bool:
    return folder.name == "reports" and (folder / LATEST).is_symlink()


def _is_contained(release: Release) -> bool:
    """Whether we have built or installed each of its programs, and it uses nothing outside."""
    spec, homes = release.target.spec, release.own_folders
    lists = (spec.setup, spec.versions[release.version].setup, *spec.workloads.values())
    runs_others = any(isinstance(step, Run | Suite) for step in itertools.chain(*lists))
    pulls = any(image.source for image in spec.images.values())
    if release.target.origin or spec.services or runs_others or pulls or _leaves(release):
        return False
    return all(
        not (each.is_pod or each.network == "host")
        and release.program(each.command[0]).parent in homes
        for each in spec.components.values()
    )


def _leaves(release: Release) -> bool:
    """Whether the target file, or a kustomization, names a file outside the target's folder."""
    folder = release.target.folder
    # The files of an image have absolute paths in it, which may exist here as well.
    texts = [(folder, repr(release.target.spec.model_copy(update={"images": {}})))]
    texts += [
        (folder, " ".join(each.files.values())) for each in release.target.spec.images.values()
    ]
    texts += [
        (p.parent, p.read_text()) for p in _files(folder) if p.stem.lower() == "kustomization"
    ]
    paths = (
        home / word for home, text in texts for word in _WORD.findall(text) if _LEAVES.search(word)
    )
    return any(each.exists() and not each.resolve().is_relative_to(folder) for each in paths)


def _digest(case: Case, release: Release) -> str:
    variables = sorted(each for each in os.environ.items() if not each[0].startswith(_VOLATILE))
    # An entry of the cache is named after what it was made from.
    entries = release.own_folders[1:]
    digest = hashlib.sha256(repr((case.workload, variables, entries, _our_own())).encode())
    digest.update("".join(map(_stamp, _files(release.target.folder))).encode())
    # Each run builds these anew, so only their content can tell.
    for path in _files(release.output) if release.output.exists() else ():
        with path.open("rb") as file:
            digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


@functools.cache
def _our_own() -> list[str]:
    return [sys.executable, *map(_stamp, _files(Path(__file__).parents[1]))]


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{path} {status.st_size} {status.st_mtime_ns}\n"


def _files(folder: Path) -> Iterator[Path]:
    count = 0
    for parent, below, names in os.walk(folder):
        below[:] = sorted(n for n in below if n not in _NO_INPUT and not _has_runs(Path(parent, n)))
        elsewhere = (
            n for n in below if not Path(parent, n).resolve().is_relative_to(folder.resolve())
        )
        if (count := count + len(names)) > _MOST_FILES or any(elsewhere):
            raise _UnknownError
        yield from filter(Path.is_file, (Path(parent, name) for name in sorted(names)))
