"""The one folder that programs go into, safe for several processes and for interruption."""

import contextlib
import fcntl
import functools
import hashlib
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import platformdirs
from filelock import FileLock

from reconverge.base import progress, settings
from reconverge.base.downloads import StalledError
from reconverge.base.errors import BadInputError, HarnessError, explain
from reconverge.base.files import slug, write_whole
from reconverge.programs import seal
from reconverge.programs.job import FailedError, Job

# A file that marks a folder as our cache. It is written only into an empty folder.
_MARK = ".reconverge"
GROWN = ".grown"
"""A file that says that the cache has grown since its size was last checked."""
# Below this, a tool's obscure error is most likely a full disk.
_NEARLY_FULL = 50 * 2**20
_STARTED = time.time()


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


def entry(
    name: str,
    inputs: Iterable[str | bytes],
    make: Callable[[Job], None],
    *,
    intact: Callable[[Path], bool] = lambda _: True,
    home: Path | None = None,
    room: int = 0,
    announcement: str = "",
) -> Path:
    """The folder that `make` fills from `inputs`, made by whoever asks first.

    It is filled in place, because installed programs hold their own path, and sealed when whole.
    What a maker downloaded or compiled before an interruption stays in that tool's own cache.
    With `home`, it is made there, for what is not worth keeping. `room` is the bytes that it takes.
    """
    folder = (home or root() / "programs") / _named(name, inputs)
    once = "" if home else " (once; it is kept in the cache)"

    def whole() -> bool:
        return (folder / seal.FILE).exists() and not seal.damage_in(folder) and intact(folder)

    if whole():
        _hold(root())
        return folder
    damage = ""
    try:
        root().mkdir(parents=True, exist_ok=True)
        _hold(root())
        if not any(root().iterdir()):
            (root() / _MARK).touch()
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not whole():
                if damage := _damage_to(folder):
                    refuse_if_offline()
                    progress.say(damage)
                _check_room(room)
                job = Job(folder, Path(f"{folder}.log"), is_a_repair=bool(damage))
                with progress.working(announcement or f"getting {name}{once}", name, job.latest):
                    _fill(job, make)
                if not home:
                    (root() / GROWN).touch()
    except (HarnessError, OSError) as error:
        offline = " offline, and it is not in the cache" if settings.is_offline() else ""
        if damage and offline:
            raise HarnessError(f"{damage} To get {name} again, {explain(error)}") from error
        said = f"could not get {name}{offline}: {_disk_hint()}{explain(error)}"
        if isinstance(error, FailedError):
            raise FailedError(said, error.log) from error
        raise (StalledError if isinstance(error, StalledError) else HarnessError)(said) from error
    return folder


def held(name: str, inputs: Iterable[str | bytes]) -> Path | None:
    """The folder of an entry, if it is there and whole."""
    folder = root() / "programs" / _named(name, inputs)
    if not (folder / seal.FILE).exists() or seal.damage_in(folder):
        return None
    _hold(root())
    return folder


def present_state(
    name: str,
    inputs: list[str | bytes],
    ask: Callable[[Job], str],
    *,
    home: Path,
    may_be_recalled: bool = True,
) -> str:
    """What a tool says now of something that is not pinned. It is asked once in a run.

    The answer goes into the inputs of the entry. Offline, the last answer is recalled.
    """
    last = root() / "states" / _named(name, inputs)
    if may_be_recalled and settings.is_offline() and last.exists():
        return last.read_text(encoding="utf-8")

    def make(job: Job) -> None:
        write_whole(job.folder / "state", state := ask(job))
        if may_be_recalled:
            last.parent.mkdir(exist_ok=True)
            write_whole(last, state)

    announcement = f"checking {name} for changes"
    folder = entry(name, [*inputs, "state"], make, home=home, announcement=announcement)
    return (folder / "state").read_text(encoding="utf-8")


def damaged() -> Iterator[str]:
    """A sentence for each entry with a file that is not as it was made."""
    for sealed in sorted(root().glob(f"programs/*/{seal.FILE}")):
        if damage := _damage_to(sealed.parent, thoroughly=True):
            yield damage


def _damage_to(folder: Path, *, thoroughly: bool = False) -> str:
    is_sealed = (folder / seal.FILE).exists()
    damage = seal.damage_in(folder, thoroughly=thoroughly) if is_sealed else ""
    return f"The cache's {folder} is damaged: {damage}." if damage else ""


def _named(name: str, inputs: Iterable[str | bytes]) -> str:
    digest = hashlib.sha256()
    for part in inputs:
        digest.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return f"{slug(name)}-{digest.hexdigest()[:12]}"


def _fill(job: Job, make: Callable[[Job], None]) -> None:
    # Each worker would otherwise wait for the same stalled download in its turn.
    stalled = Path(f"{job.folder}.stalled")
    if stalled.exists() and stalled.stat().st_mtime > _STARTED:
        raise StalledError(stalled.read_text(encoding="utf-8"))
    shutil.rmtree(job.folder, ignore_errors=True)
    job.folder.mkdir()
    job.log.write_bytes(b"")
    try:
        make(job)
    except StalledError as error:
        write_whole(stalled, str(error))
        raise
    seal.write(job.folder)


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
