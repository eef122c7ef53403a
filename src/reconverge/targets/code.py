"""A digest of the code that a run tests, which is the same for that code on any machine.

It is taken from sources, since many builds do not give the same bytes twice.
"""

import contextlib
import hashlib
import itertools
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from filelock import FileLock

from reconverge.base import bundled, git
from reconverge.base.files import write_whole
from reconverge.targets.target import Target

# What runs, editors and a user's own notes leave beside the code.
_NOT_CODE = re.compile(r"\..*|__pycache__|node_modules|.*(\.(log|out|err|md|txt|pyc|egg-info)|~)")
_MARKS_OF_NO_CODE = ("pyvenv.cfg", "summary.json", ".selected.json", ".builds", ".report")
_SCRIPTS = (".py", ".js", ".rb", ".sh")
# A CI job leaves files of its own in a checkout, so one that git does not track must be of these.
_SOURCES = (
    *_SCRIPTS,
    *(".go", ".mod", ".rs", ".java", ".kt", ".ts", ".cs", ".c", ".cc", ".h"),
    *(".yaml", ".yml", ".toml", ".tpl", ".tmpl"),
)
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|java|dotnet|go|uv|(ba|z|da)?sh")
_OF_THE_MACHINE = ("/bin/", "/usr/bin/", "/usr/lib/", "/etc/", "/proc/", "/var/", "/dev/")
# A folder that is no checkout may be a whole home.
_MOST_FILES = 20_000


def digest(target: Target, version: str, resolved: Iterable[str], builds: Path) -> str:
    """`resolved` is what the tools made of all that is not pinned. One worker does it for all."""
    kept = builds / f"{target.key(version)}.code"
    builds.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{kept}.lock"):
        if not kept.exists():
            images = target.origin.images if target.origin else ()
            base = target.origin.base if target.origin else version
            parts = [base, *images, *resolved, content_of(target.path)]
            for root, files in _sources(target, version):
                parts += sorted(f"{path.relative_to(root)} {content_of(path)}" for path in files)
            write_whole(kept, hashlib.sha256(repr(parts).encode()).hexdigest()[:16])
    return kept.read_text()


def files_of(target: Target, version: str) -> set[Path]:
    """Those that the digest covers."""
    return {target.path, *(path for _, files in _sources(target, version) for path in files)}


def _words_of(target: Target, version: str) -> list[str]:
    """Each word of a target file that may name a file or a folder with its code."""
    spec, own = target.spec, target.spec.versions[version]
    words = [
        *spec.build,
        *own.build,
        *own.pypi,
        *(word for arguments in own.args.values() for word in arguments),
    ]
    for component in spec.components.values():
        words += [*component.command, *component.env.values()]
    words += _manifests_in(spec.model_dump(warnings=False, serialize_as_any=True))
    if not (spec.build or own.build or own.go or own.pypi or own.conda):
        programs = (
            component.command[0] for component in spec.components.values() if not component.is_pod
        )
        words += [shutil.which(name) or "" for name in programs if not _INTERPRETER.fullmatch(name)]
    return words


def _sources(target: Target, version: str) -> Iterator[tuple[Path, Iterable[Path]]]:
    if target.source:
        yield _tree(target.source)
    if target.folder.is_relative_to(bundled.FIXTURES):
        yield target.folder, _walk(target.folder)
        return
    yield _tree(target.folder)
    if not git.ask(target.folder, "rev-parse", "--git-dir"):
        yield from _neighbours(target.folder)
    is_built = target.spec.build or target.spec.versions[version].build
    # These may be outside the tree, or be ignored by git.
    for path in _paths_in(_words_of(target, version), target.folder):
        if path.is_dir():
            yield _tree(path)
        elif not is_built or not path.is_relative_to(target.folder):
            yield path.parent, [path]
            if path.suffix in _SCRIPTS:
                root, files = _tree(path.parent)
                yield root, (file for file in files if file.suffix == path.suffix)


def _neighbours(folder: Path) -> Iterator[tuple[Path, Iterable[Path]]]:
    """The scripts in each folder next door that one of this folder's scripts mentions."""
    mentioned: set[str] = set()
    with contextlib.suppress(OSError):
        for script in (path for path in folder.iterdir() if path.suffix in _SCRIPTS):
            mentioned.update(re.findall(r"[\w-]+", script.read_text("utf-8", errors="replace")))
        for other in sorted(folder.parent.iterdir()):
            if other.name in mentioned and other != folder:
                yield other, (path for path in _walk(other) if path.suffix in _SCRIPTS)


def _manifests_in(data: object, key: str = "") -> Iterator[str]:
    """The files and folders that the steps and the components of a target file name."""
    if isinstance(data, str) and key in ("apply", "manifests", "chart", "suite"):
        yield os.path.join(".", data)  # noqa: PTH118 (pathlib would drop the dot)
    elif isinstance(data, dict):
        for name, item in data.items():
            yield from _manifests_in(item, name)
    elif isinstance(data, list | tuple):
        for item in data:
            yield from _manifests_in(item, key)


def _paths_in(words: Iterable[str], folder: Path) -> list[Path]:
    """An absolute folder is left out, since it may be such as /tmp."""
    found = []
    for part in (part for word in words for part in re.split(r"[=:\s]", word) if "/" in part):
        path = (folder / part).resolve()
        is_near = not part.startswith("/") or any(path.glob("pyproject.toml"))
        may_be_code = not (part.startswith(_OF_THE_MACHINE) or _NOT_CODE.fullmatch(path.name))
        with contextlib.suppress(OSError):
            if (path.is_file() and may_be_code) or (path.is_dir() and is_near):
                found.append(path)
    return list(dict.fromkeys(found))


def _tree(folder: Path) -> tuple[Path, Iterable[Path]]:
    """The whole git checkout that a folder is in, without what git ignores; or else the folder."""
    root = git.checkout_of(folder)
    if not root:
        return folder, _walk(folder)

    def listed(*flags: str) -> list[Path]:
        return [root / name for name in git.ask(root, "ls-files", "-z", *flags).split("\0") if name]

    new = set(listed("--others", "--exclude-standard"))
    paths = [*listed("--recurse-submodules"), *(p for p in new if _may_be_code(p, root))]
    return root, (file for path in paths for file in (_walk(path) if path.is_dir() else [path]))


def _may_be_code(path: Path, root: Path) -> bool:
    if path.suffix not in _SOURCES and not path.is_dir():
        return False
    return not any(map(_is_no_code, (path, *path.parents[: len(path.relative_to(root).parts) - 1])))


def _is_no_code(path: Path) -> bool:
    is_marked = path.is_dir() and any(os.path.lexists(path / mark) for mark in _MARKS_OF_NO_CODE)
    return is_marked or bool(_NOT_CODE.fullmatch(path.name))


def _walk(folder: Path) -> Iterator[Path]:
    return itertools.islice(_every_file(folder), _MOST_FILES)


def _every_file(folder: Path) -> Iterator[Path]:
    seen = set()
    for parent, below, names in os.walk(folder, followlinks=True):
        seen.add(Path(parent).resolve())
        folders = (Path(parent, name) for name in sorted(below))
        below[:] = [f.name for f in folders if not _is_no_code(f) and f.resolve() not in seen]
        yield from (Path(parent, name) for name in sorted(names) if not _NOT_CODE.fullmatch(name))


def content_of(path: Path) -> str:
    """Empty for what is gone, cannot be read, or is no plain file."""
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ""
