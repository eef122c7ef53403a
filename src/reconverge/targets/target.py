"""A target file, and what lies beside it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from reconverge.base import bundled, documents
from reconverge.base.errors import BadInputError, unknown
from reconverge.base.files import shown
from reconverge.faults import plan as plans
from reconverge.judge import known_bugs
from reconverge.judge.contracts import catalogue, function
from reconverge.targets.spec import TargetSpec
from reconverge.workload.steps import Steps

_FILES = ("target.yaml", "target.yml", "target.json")


@dataclass(frozen=True)
class Origin:
    """What a candidate is made of."""

    base: str
    source: Path | None
    images: tuple[str, ...]
    released: "Target"
    """The target as its file has it."""

    def arguments(self) -> list[str]:
        source = [f"--source={shown(self.source)}"] if self.source else []
        return [*source, *(f"--image={image}" for image in self.images)]


@dataclass(frozen=True)
class Target:
    path: Path
    spec: TargetSpec
    bugs: tuple[known_bugs.KnownBug, ...]
    origin: Origin | None = None

    @property
    def source(self) -> Path | None:
        return self.origin.source if self.origin else None

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def default_version(self) -> str:
        return list(self.spec.versions)[-1]

    @property
    def given_as(self) -> str:
        """The shortest thing to call it on a command line."""
        if self.folder.parent == bundled.FIXTURES and locate(self.folder.name) == self.path:
            return self.folder.name
        return shown(self.folder) if self.path.name == _FILES[0] else shown(self.path)

    def version(self, name: str | None = None) -> str:
        if name is not None and name not in self.spec.versions:
            raise BadInputError(f"{self.name}: {unknown('version', name, self.spec.versions)}")
        return name or self.default_version

    def key(self, version: str) -> str:
        """A name for one version that is safe anywhere, and that no other target file shares."""
        digest = hashlib.sha256(f"{self.path}\0{version}".encode()).hexdigest()[:8]
        return f"{self.name}-{digest}"

    def workload(self, name: str) -> Steps:
        if name not in self.spec.workloads:
            raise BadInputError(f"{self.name}: {unknown('workload', name, self.spec.workloads)}")
        return self.spec.workloads[name]

    def plan(self, name: str, near: Path = Path()) -> plans.Plan:
        """One of the target's own plans, one from the catalogue, or a file."""
        return plans.find(name, [self.folder / "plans"], near)


def bundled_names() -> list[str]:
    return sorted(path.parent.name for path in bundled.FIXTURES.glob(f"*/{_FILES[0]}"))


def locate(name: str | Path, near: Path = Path()) -> Path:
    """The file of a bundled target, a target file, or the one in a folder. The user's own wins."""
    path = (near / name).resolve()
    if name in bundled_names() and not any((path / file).exists() for file in _FILES):
        path = bundled.FIXTURES / name
    if path.is_dir():
        return next((path / file for file in _FILES if (path / file).exists()), path / _FILES[0])
    if not path.exists():
        raise BadInputError(
            f"{unknown('target', str(name), bundled_names())} Or give a target file."
        )
    return path


def load(name: str | Path) -> Target:
    path = locate(name)
    spec = documents.load(path, TargetSpec)
    record = path.with_name(known_bugs.FILE)
    bugs = documents.load(record, known_bugs.KnownBugs).bugs if record.exists() else ()
    target = Target(path, spec, bugs)
    for settings in (clause.settings for clause in spec.contracts if "python" in clause.settings):
        try:
            function.load(spec.name, path.parent, settings["python"])
        except ValueError as error:
            raise BadInputError(f"{settings['written_at']}: python: {error}") from None
    for index, bug in enumerate(bugs):
        try:
            _check(target, bug)
        except BadInputError as error:
            raise BadInputError(f"{shown(record)}: bugs[{index}]: {error}") from None
    return target


def _check(target: Target, bug: known_bugs.KnownBug) -> None:
    if not bug.versions:
        raise BadInputError("versions: names none. List those that have the bug.")
    for version in bug.versions:
        target.version(version)
    known = dict.fromkeys(
        [*catalogue.KINDS, *(clause.scope.name for clause in target.spec.contracts)]
    )
    for contract in set(bug.contracts) - known.keys():
        raise BadInputError(unknown("contract", contract, known))
    target.workload(bug.workload)
    target.plan(bug.plan)
