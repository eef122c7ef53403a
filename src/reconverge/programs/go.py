"""Build Go programs from pinned modules, unmodified."""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from reconverge.base import bundled, command, downloads, machine, settings
from reconverge.base.errors import BadInputError, HarnessError
from reconverge.base.files import shown
from reconverge.programs import cache, conda
from reconverge.programs.instrumentation import overlay, standard_library
from reconverge.programs.job import Job

TOOLCHAIN = ["go-nocgo ==1.26.3"]
_OLDEST = (1, 26)
# Debug information is a large share of the compile time, and nothing reads it. Inlining is 30%.
_FLAGS = ["-trimpath", "-gcflags=all=-dwarf=false -l", "-ldflags=-s -w"]
_MODULES = "modules.json"
# A whole version or a commit. A branch, `latest` and `v1` move.
_PINNED = re.compile(r"@(v\d+\.\d+\.\d+\S*|[0-9a-f]{7,40})$")
ROOM = 2 * 2**30
"""The modules and compiled packages of a controller take about this many bytes."""


@dataclass(frozen=True)
class Built:
    """Programs, and the source folder of each module that went into them."""

    bin: Path
    modules: dict[str, Path]
    own_modules: tuple[str, ...] = ()
    """Those that hold the programs' `main` packages."""
    state: str = ""
    """What Go said of the code, unless that is a pinned release."""


@dataclass(frozen=True)
class Settings:
    tags: Sequence[str] = ()
    for_linux_on: str | None = None
    """With an architecture here, the programs are for a node and not for this machine."""
    toolchain: str = ""
    """An older Go, as a conda spec, for a program that ours cannot compile."""
    is_instrumented: bool = False

    @property
    def flags(self) -> list[str]:
        return [f"-tags={','.join(self.tags)}"] if self.tags else []

    @property
    def system(self) -> tuple[str, str]:
        node = self.for_linux_on
        return ("linux", node) if node else (sys.platform, machine.architecture())

    @property
    def words(self) -> list[str]:
        additions = standard_library.ADDITIONS.values() if self.is_instrumented else ()
        return [*_FLAGS, *self.flags, *self.system, *filter(None, [self.toolchain]), *additions]


def build(
    name: str,
    packages: Sequence[str] = (),
    *,
    module: Path | None = None,
    how: Settings = Settings(),
    reads: Collection[str] = (),
    home: Path | None = None,
) -> Built:
    """Build `package@version`s, or a module's own program and the tools that its go.mod names.

    A module's go.sum pins every dependency. Those of packages are checked by Go's checksum
    database. A module with nothing to build has what it requires downloaded.
    `reads` names the modules whose files the caller needs. The cache may have dropped others.
    With `home`, a folder of the run's, Go is asked whether anything that is not pinned has changed.
    """

    def make(job: Job) -> None:
        source = module or job.folder
        if not module:
            _require(job, packages, how)
        if paths := programs_in(job, source):
            compile_into(job, source, paths, how)
        else:
            _note(job, _download(job, source))

    def intact(folder: Path) -> bool:
        made = json.loads((folder / _MODULES).read_text())
        programs = [folder / "bin" / program for program in made["programs"]]
        sources = (f for m, f in read(folder).modules.items() if m in reads or not programs)
        return all(path.exists() for path in (*programs, *sources))

    inputs: list[str | bytes] = [*packages, *how.words]
    if module:
        inputs += _sources(module)
    state = _present_state(name, packages, module, how, home) if home else ""
    is_small = module and not (module / "go.sum").exists()
    room = 0 if is_small else ROOM
    folder = cache.entry(name, [*inputs, *filter(None, [state])], make, intact=intact, room=room)
    return replace(read(folder), state=state)


def build_command(name: str) -> Path:
    """One of Go's own commands."""

    def make(job: Job) -> None:
        run(job, job.folder, "build", *_FLAGS, "-o", name, f"cmd/{name}")

    return cache.entry(f"Go's {name}", [name, *TOOLCHAIN], make) / name


def _require(job: Job, packages: Sequence[str], how: Settings) -> None:
    how = replace(how, is_instrumented=False)
    run(job, job.folder, "mod", "init", "pins", how=how)
    run(job, job.folder, "get", "-tool", *packages, how=how)


def _present_state(
    name: str, packages: Sequence[str], module: Path | None, how: Settings, home: Path
) -> str:
    """Empty for a pinned release."""

    def build_ids(job: Job) -> str:
        """Go gives each package an id from all that goes into it, wherever its files are."""
        assert module
        paths = programs_in(job, module)
        listing = ["list", "-export", "-deps", "-f={{.BuildID}}", *_FLAGS, *how.flags, *paths]
        return run(job, module, *listing, how=how) if paths else ""

    def versions(job: Job) -> str:
        _require(job, packages, how)
        return (job.folder / "go.mod").read_text()

    if module and not _only_names_releases(module):
        inputs: list[str | bytes] = [str(module), *how.words]
        return cache.present_state(name, inputs, build_ids, home=home, may_be_recalled=False)
    if not all(_PINNED.search(package) for package in packages):
        return cache.present_state(name, [*packages], versions, home=home)
    return ""


def _only_names_releases(module: Path) -> bool:
    """Whether it has no code of its own, and takes none from a folder. Ours count as releases."""
    if module.resolve().is_relative_to(bundled.FIXTURES):
        return True
    has_code = any(path.is_dir() or path.suffix == ".go" for path in module.iterdir())
    return not has_code and not re.search(r'=>\s*"?[./]', (module / "go.mod").read_text())


def programs_in(job: Job, module: Path) -> list[str]:
    has_tools = bool(json.loads(run(job, module, "mod", "edit", "-json")).get("Tool"))
    packages = ["."] if any(module.glob("*.go")) else []
    if has_tools:
        packages.append("tool")
    return packages


def compile_into(
    job: Job, source: Path, paths: Sequence[str], how: Settings, flags: Sequence[str] = ()
) -> None:
    chosen, output = [*how.flags, *flags], ["-o", f"{job.folder / 'bin'}/"]
    own = run(job, source, "list", *chosen, "-f={{.Module.Path}}", *paths).split()
    run(job, source, "build", "-v", *_FLAGS, *chosen, *output, *paths, how=how, covered=own)
    listing = "{{with .Module}}{{.Path}}={{.Dir}}{{end}}"
    lines = run(job, source, "list", *chosen, "-deps", "-f", listing, *paths).splitlines()
    folders = dict(line.split("=", 1) for line in lines if line)
    # Leave out a pinned module's own folder: checkouts share this build, and may be moved.
    kept = {m: f for m, f in folders.items() if flags or Path(f).is_relative_to(cache.root())}
    _note(job, kept, own)


def _note(job: Job, folders: dict[str, str], own: Sequence[str] = ()) -> None:
    modules = {module: os.path.relpath(folder, cache.root()) for module, folder in folders.items()}
    programs = [path.name for path in job.folder.glob("bin/*")]
    made = {"modules": modules, "programs": programs, "own": sorted(set(own))}
    (job.folder / _MODULES).write_text(json.dumps(made))


def read(folder: Path) -> Built:
    made = json.loads((folder / _MODULES).read_text())
    modules = {
        module: (cache.root() / place).resolve() for module, place in made["modules"].items()
    }
    return Built(folder / "bin", modules, tuple(made.get("own", ())))


def _download(job: Job, source: Path) -> dict[str, str]:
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


def run(
    job: Job,
    source: Path,
    *arguments: str,
    how: Settings | None = None,
    covered: Sequence[str] = (),
) -> str:
    """An instrumented build counts what runs in the modules that are `covered`."""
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

    def run_with(go: Path, words: Sequence[str], variables: dict[str, str]) -> str:
        argv: list[str | Path] = [go, *words]
        return job.run(argv, cwd=source, env=variables, downloads_from=lambda: _proxy_of(program))

    if not (how and how.is_instrumented):
        return run_with(program, arguments, env)
    with overlay.made_for(program, run_with(program, overlay.QUESTION, env)) as added:
        words = [arguments[0], *added.coverage_flags(sorted(set(covered))), *arguments[1:]]
        flags = {"GOFLAGS": f"{env['GOFLAGS']} {added.flag}"}
        return run_with(added.go, words, env | added.variables | flags)


def _proxy_of(program: Path) -> str:
    proxies = command.output([program, "env", "GOPROXY"], HarnessError, cwd=Path("/")).decode()
    return downloads.host_of(re.split("[,|]", proxies.strip())[0])


def _ask(module: Path, *arguments: str, refusal: Callable[[str], Exception]) -> bytes:
    """Run the user's own Go, with their own caches."""
    return command.output(
        [for_users(), *arguments],
        refusal,
        cwd=module,
        env=settings.for_downloaders(),
        downloads_from=lambda: _proxy_of(for_users()),
    )


def for_users() -> Path:
    """The Go for a user's own module: theirs, of any age, since it may fetch a newer one itself."""
    return Path(shutil.which("go") or conda.install("Go", TOOLCHAIN) / "go")


def is_published(module: str) -> bool:
    """For `path@version`."""
    try:
        _ask(Path("/"), "list", "-m", module, refusal=LookupError)
    except LookupError:
        return False
    return True


def folder_of(dependency: str, module: Path) -> Path:
    """The source of a module that a user's go.mod requires, from their own module cache."""

    def refusal(said: str) -> BadInputError:
        return BadInputError(f"{shown(module / 'go.mod')}: Go could not get {dependency}: {said}")

    _ask(module, "mod", "download", dependency, refusal=refusal)
    folder = _ask(module, "list", "-mod=readonly", "-m", "-f={{.Dir}}", dependency, refusal=refusal)
    return Path(os.fsdecode(folder).strip())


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
