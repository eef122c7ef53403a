"""The one folder that programs go into, safe for several processes and for interruption."""

import contextlib
import fcntl
import functools
import hashlib
import logging
import os
import shutil
import subprocess
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from filelock import FileLock

from reconverge.base import children, progress, settings
from reconverge.base.errors import BadInputError, HarnessError, explain, log_tail
from reconverge.base.files import slug

_log = logging.getLogger(__name__)

# A file that marks a folder as our cache. It is written only into an empty folder.
_MARK = ".reconverge"
_LOWEST = 19
_COMPLETE = ".complete"
GROWN = ".grown"
"""A file that says that the cache has grown since its size was last checked."""
# Below this, a tool's obscure error is most likely a full disk.
_NEARLY_FULL = 50 * 2**20


def root() -> Path:
    chosen = os.environ.get("RECONVERGE_CACHE")
    return (
        Path(chosen).expanduser().resolve()
        if chosen
        else platformdirs.user_cache_path("reconverge")
    )


@functools.cache
def _handle(folder: Path) -> int:
    return os.open(folder, os.O_RDONLY)


def _hold(folder: Path) -> None:
    """Hold a shared lock on the cache until this process ends, so that `clean` leaves it alone."""
    with contextlib.suppress(OSError):
        fcntl.flock(_handle(folder), fcntl.LOCK_SH)


@contextlib.contextmanager
def taken() -> Iterator[None]:
    """Have the cache to ourselves. Raises if it is in use, or is not all ours."""
    if not (root() / _MARK).exists():
        raise BadInputError(
            f"{root()} held other things before it was our cache. Empty it by hand."
        )
    try:
        fcntl.flock(_handle(root()), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise HarnessError("a run is using the cache, so it stays. Let the run finish.") from None
    try:
        yield
    finally:
        fcntl.flock(_handle(root()), fcntl.LOCK_UN)


def remove() -> bool:
    """Remove the whole cache. Return whether there was one."""
    if not root().exists():
        return False
    with taken():
        shutil.rmtree(root())
    return True


@dataclass(frozen=True)
class Job:
    """The making of one entry: an empty folder to fill, and a log."""

    folder: Path
    log: Path

    def run(
        self,
        argv: Sequence[str | Path],
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
    ) -> str:
        """Run a command to its end, and return what it printed."""
        _log.debug("running %s", " ".join(map(str, argv)))
        command = " ".join([Path(argv[0]).name, *map(str, argv[1:2])])
        with self.log.open("ab") as log:

            def start() -> subprocess.Popen[bytes]:
                return subprocess.Popen(
                    argv,
                    cwd=cwd or self.folder,
                    env={**os.environ, **settings.for_downloaders(), **(env or {})},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=log,
                )

            try:
                with children.ended_at_exit(start) as running:
                    with contextlib.suppress(ProcessLookupError):
                        os.setpriority(os.PRIO_PROCESS, running.pid, _LOWEST)
                    printed = running.communicate()[0]
            except FileNotFoundError:
                raise HarnessError(f"the program {argv[0]} is missing. Install it.") from None
            if running.returncode and not log.tell():
                log.write(printed)
        if running.returncode:
            raise HarnessError(f"`{command}` exited with {running.returncode}.{log_tail(self.log)}")
        return printed.decode()

    def latest(self) -> str:
        """The last thing that the log says, as a sign of life."""
        lines = self.log.read_text(errors="replace").splitlines() if self.log.exists() else []
        return f", at {lines[-1][:70]}" if lines else ""


def entry(
    name: str,
    inputs: Iterable[str | bytes],
    make: Callable[[Job], None],
    *,
    intact: Callable[[Path], bool] = lambda _: True,
    home: Path | None = None,
    room: int = 0,
) -> Path:
    """The folder that `make` fills from `inputs`, made by whoever asks first.

    It is filled in place, because installed programs hold their own path, and marked when whole.
    What a maker downloaded or compiled before an interruption stays in that tool's own cache.
    With `home`, it is made there, for what is not worth keeping. `room` is the bytes that it takes.
    """
    digest = hashlib.sha256()
    for part in inputs:
        digest.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    folder = (home or root() / "programs") / f"{slug(name)}-{digest.hexdigest()[:12]}"

    def whole() -> bool:
        return (folder / _COMPLETE).exists() and intact(folder)

    if whole():
        _hold(root())
        return folder
    try:
        root().mkdir(parents=True, exist_ok=True)
        _hold(root())
        if not any(root().iterdir()):
            (root() / _MARK).touch()
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not whole():
                _check_room(room)
                _fill(name, Job(folder, Path(f"{folder}.log")), make, kept=not home)
    except (HarnessError, OSError) as error:
        offline = " offline, and it is not in the cache" * settings.is_offline()
        said = f"could not get {name}{offline}: {_disk_hint()}{explain(error)}"
        raise HarnessError(said) from error
    return folder


def _fill(name: str, job: Job, make: Callable[[Job], None], *, kept: bool) -> None:
    shutil.rmtree(job.folder, ignore_errors=True)
    job.folder.mkdir()
    job.log.write_bytes(b"")
    with progress.working(
        f"getting {name}" + " (once; it is kept in the cache)" * kept, name, job.latest
    ):
        make(job)
    (job.folder / _COMPLETE).touch()
    (root() / GROWN).touch()


def _check_room(room: int) -> None:
    if (free := shutil.disk_usage(root()).free) < room:
        raise HarnessError(
            f"it takes about {room / 2**30:.1f} GB, and the disk that holds {root()} has "
            f"{free / 2**30:.1f}. Run `reconverge clean`, free more, or set RECONVERGE_CACHE."
        )


def refuse_if_offline() -> None:
    if settings.is_offline():
        raise HarnessError(f"run once without --offline and {settings.OFFLINE}.")


def _disk_hint() -> str:
    if root().is_dir() and shutil.disk_usage(root()).free < _NEARLY_FULL:
        return f"the disk that holds {root()} is full; free it, or set RECONVERGE_CACHE. "
    return ""
