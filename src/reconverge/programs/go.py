"""Build Go programs from pinned modules, unmodified."""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from reconverge.base import bundled, command, machine, settings
from reconverge.base.errors import BadInputError, HarnessError
from reconverge.base.files import shown
from reconverge.programs import cache, conda

TOOLCHAIN = ["go-nocgo ==1.26.3"]
_OLDEST = (1, 26)
# Debug information is a large share of the compile time, and nothing reads it. Inlining is 30%.
_FLAGS = ["-trimpath", "-gcflags=all=-dwarf=false -l", "-ldflags=-s -w"]
_MODULES = "modules.json"
ROOM = 2 * 2**30
"""The modules and compiled packages of a controller take about this many bytes."""


@dataclass(frozen=True)
class Built:
    """Programs, and the source folder of each module that went into them."""

    bin: Path
    modules: dict[str, Path]


@dataclass(frozen=True)
class Settings:
    tags: Sequence[str] = ()
    for_linux_on: str | None = None
    """With an architecture here, the programs are for a node and not for this machine."""
    toolchain: str = ""
    """An older Go, as a conda spec, for a program that ours cannot compile."""

    @property
    def flags(self) -> list[str]:
        return [f"-tags={','.join(self.tags)}"] if self.tags else []

    @property
    def system(self) -> tuple[str, str]:
        node = self.for_linux_on
        return ("linux", node) if node else (sys.platform, machine.architecture())

    @property
    def words(self) -> list[str]:
        return [*_FLAGS, *self.flags, *self.system, *filter(None, [self.toolchain])]


def build(
    name: str,
    packages: Sequence[str] = (),
    *,
    module: Path | None = None,
    how: Settings = Settings(),
    reads: Collection[str] = (),
) -> Built:
    """Build `package@version`s, or a module's own program and the tools that its go.mod names.

    A module's go.sum pins every dependency. Those of packages are checked by Go's checksum
    database. A module with nothing to build has what it requires downloaded.
    `reads` names the modules whose files the caller needs. The cache may have dropped others.
    """

    def make(job: cache.Job) -> None:
        source = module or job.folder
        if not module:
            run(job, source, "mod", "init", "pins", how=how)
            run(job, source, "get", "-tool", *packages, how=how)
        if paths := programs_in(job, source):
            compile_into(job, source, paths, how)
        else:
            _note(job, _download(job, source))

    def intact(folder: Path) -> bool:
        made = json.loads((folder / _MODULES).read_text())
        programs = [folder / "bin" / program for program in made["programs"]]
        sources = (f for m, f in read(folder).modules.items() if m in reads or not programs)
        return all(path.exists() for path in (*programs, *sources))

    inputs = [*packages, *how.words, *(_sources(module) if module else ())]
    is_small = module and not (module / "go.sum").exists()
    return read(cache.entry(name, inputs, make, intact=intact, room=0 if is_small else ROOM))


def programs_in(job: cache.Job, module: Path) -> list[str]:
    has_tools = bool(json.loads(run(job, module, "mod", "edit", "-json")).get("Tool"))
    return ["."] * any(module.glob("*.go")) + ["tool"] * has_tools


def compile_into(
    job: cache.Job, source: Path, paths: Sequence[str], how: Settings, flags: Sequence[str] = ()
) -> None:
    chosen, output = [*how.flags, *flags], ["-o", f"{job.folder / 'bin'}/"]
    run(job, source, "build", "-v", *_FLAGS, *chosen, *output, *paths, how=how)
    listing = "{{with .Module}}{{.Path}}={{.Dir}}{{end}}"
    lines = run(job, source, "list", *chosen, "-deps", "-f", listing, *paths).splitlines()
    folders = dict(line.split("=", 1) for line in lines if line)
    # Leave out a pinned module's own folder: checkouts share this build, and may be moved.
    kept = {m: f for m, f in folders.items() if flags or Path(f).is_relative_to(cache.root())}
    _note(job, kept)


def _note(job: cache.Job, folders: dict[str, str]) -> None:
    modules = {module: os.path.relpath(folder, cache.root()) for module, folder in folders.items()}
    programs = [path.name for path in job.folder.glob("bin/*")]
    (job.folder / _MODULES).write_text(json.dumps({"modules": modules, "programs": programs}))


def read(folder: Path) -> Built:
    modules = json.loads((folder / _MODULES).read_text())["modules"]
    return Built(folder / "bin", {m: (cache.root() / f).resolve() for m, f in modules.items()})


def _download(job: cache.Job, source: Path) -> dict[str, str]:
    required = json.loads(run(job, source, "mod", "edit", "-json"))["Require"]
    pins = [f"{module['Path']}@{module['Version']}" for module in required]
    found = [json.loads(run(job, source, "mod", "download", "-json", pin)) for pin in pins]
    return {module["Path"]: module["Dir"] for module in found}


def _sources(module: Path) -> list[bytes]:
    if not (module / "go.mod").is_file():
        raise BadInputError(f"{shown(module)}: holds no go.mod. Run `go mod init` there.")
    replaced = re.findall(r"=> (\.\S*)", (module / "go.mod").read_text())
    folders = [module, *(module / folder for folder in replaced)]
    return [path.read_bytes() for folder in folders for path in sorted(_files(folder))]


def _files(folder: Path) -> Iterator[Path]:
    """A module's files, without git's and our own run folders, which do not affect the build."""
    for parent, below, names in os.walk(folder):
        below[:] = [n for n in below if n != ".git" and not Path(parent, n, "latest").is_symlink()]
        yield from filter(Path.is_file, (Path(parent, name) for name in names))


def run(job: cache.Job, source: Path, *arguments: str, how: Settings | None = None) -> str:
    system = how.system if how else ("", "")
    env = {
        "GOMODCACHE": str(cache.root() / "go" / "modules"),
        "GOCACHE": str(cache.root() / "go" / "build"),
        "GOFLAGS": "-modcacherw -buildvcs=false",
        "GOWORK": "off",
        "GOROOT": "",
        "GOOS": system[0],
        "GOARCH": system[1],
        "CGO_ENABLED": "0",
        # The compiler trades memory for time.
        "GOGC": "400",
    }
    # Our pins take the Go that we found. A user's module may ask Go to fetch a newer one.
    if source.is_relative_to(bundled.FIXTURES) or source.is_relative_to(Path(__file__).parent):
        env["GOTOOLCHAIN"] = "local"
    if how and how.toolchain:
        program = conda.install("an older Go", [how.toolchain]) / "go"
        env["GOTOOLCHAIN"] = "local"
    else:
        program = users_own() or conda.install("Go", TOOLCHAIN) / "go"
    return job.run([program, *arguments], cwd=source, env=env)


def for_users() -> Path:
    """The Go for a user's own module: theirs, of any age, since it may fetch a newer one itself."""
    return Path(shutil.which("go") or conda.install("Go", TOOLCHAIN) / "go")


def is_published(module: str) -> bool:
    """For `path@version`."""
    try:
        command.output([for_users(), "list", "-m", module], HarnessError, cwd=Path("/"))
    except HarnessError:
        return False
    return True


def folder_of(dependency: str, module: Path) -> Path:
    """The source of a module that a user's go.mod requires, from their own module cache."""

    def refusal(said: str) -> BadInputError:
        return BadInputError(f"{shown(module / 'go.mod')}: Go could not get {dependency}: {said}")

    argv: list[str | Path] = [for_users(), "mod", "download", dependency]
    command.output(argv, refusal, cwd=module, env=settings.for_downloaders())
    argv[1:] = ["list", "-mod=readonly", "-m", "-f={{.Dir}}", dependency]
    return Path(
        os.fsdecode(
            command.output(argv, refusal, cwd=module, env=settings.for_downloaders())
        ).strip()
    )


@functools.cache
def users_own() -> Path | None:
    """The user's Go, if it is new enough."""
    if found := shutil.which("go"):
        said = subprocess.run(
            [found, "version"],
            env={"GOTOOLCHAIN": "local"},
            capture_output=True,
            text=True,
            check=False,
        )
        version = re.search(r" go(\d+)\.(\d+)", said.stdout)
        if version and (int(version[1]), int(version[2])) >= _OLDEST:
            return Path(found)
    return None
