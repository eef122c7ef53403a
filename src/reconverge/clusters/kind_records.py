"""The kind clusters that we made. Only those recorded here are ever reused or deleted."""

import contextlib
import fcntl
import os
import secrets
import shutil
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

from reconverge.base.errors import HarnessError, log_tail
from reconverge.programs import cache, pinned
from reconverge.sandbox import addresses

_TRACE = r"\s|[\w./-]+\.[\w.()*]+$|[IW]\d{4} |$"
_PREFIX = "reconverge-"


def _folder() -> Path:
    return cache.root() / "kind"


class KindRecord:
    """One cluster's private folder. Whoever uses the cluster holds its lock."""

    def __init__(self, folder: Path) -> None:
        self.name = folder.name
        self.kubeconfig = folder / "kubeconfig"
        self.folder = folder
        self._lock = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            self.release()
            raise

    @classmethod
    def new(cls, engine: str) -> "KindRecord":
        folder = _folder() / (_PREFIX + secrets.token_hex(4))
        folder.mkdir(parents=True, mode=0o700)
        record = cls(folder)
        (folder / "engine").write_text(engine)
        return record

    @property
    def kept_for(self) -> str | None:
        """The needs that the cluster was made for, if a run ended cleanly and kept it."""
        mark = self.folder / "kept"
        return mark.read_text() if mark.exists() else None

    def keep_for(self, purpose: str | None) -> None:
        mark = self.folder / "kept"
        if purpose:
            mark.write_text(purpose)
        else:
            mark.unlink(missing_ok=True)

    def kind(self, *words: str, log: Path, given: str = "") -> None:
        """Run a kind command on this cluster, with our kubeconfig in place of the user's."""
        argv = [
            str(pinned.kind()),
            *words,
            f"--name={self.name}",
            f"--kubeconfig={self.kubeconfig}",
        ]
        env = os.environ | {"KIND_EXPERIMENTAL_PROVIDER": (self.folder / "engine").read_text()}
        # kind hands a web proxy on to its node, which must reach our registry without it.
        direct = f"{os.environ.get('NO_PROXY') or os.environ.get('no_proxy', '')},{addresses.HOST}"
        env |= dict.fromkeys(("NO_PROXY", "no_proxy"), direct.lstrip(","))
        with log.open("ab") as out, (self.folder / "busy").open("w") as busy:
            # kind inherits this lock. While it is held, the process id in the file is kind's.
            fcntl.flock(busy, fcntl.LOCK_EX)
            with subprocess.Popen(
                argv,
                env=env,
                stdin=subprocess.PIPE,
                stdout=out,
                stderr=out,
                pass_fds=[busy.fileno()],
                start_new_session=True,
            ) as running:
                try:
                    print(running.pid, file=busy, flush=True)
                    running.communicate(given.encode())
                except BaseException:
                    os.killpg(running.pid, signal.SIGKILL)
                    raise
                finally:
                    (self.folder / "busy").unlink()
        if running.returncode:
            # kubeadm ends with a Go stack trace, which would push its message out of sight.
            raise HarnessError(f"`kind {' '.join(words[:2])}` failed.{log_tail(log, skip=_TRACE)}")

    def delete(self) -> None:
        self._stop_orphaned_kind()
        engine = self.folder / "engine"
        # With its engine uninstalled, there is nothing left of it that we could reach.
        if engine.exists() and shutil.which(engine.read_text()):
            self.kind("delete", "cluster", log=self.folder / "delete.log")
        shutil.rmtree(self.folder)

    def release(self) -> None:
        os.close(self._lock)

    def _stop_orphaned_kind(self) -> None:
        with contextlib.suppress(FileNotFoundError), (self.folder / "busy").open() as busy:
            try:
                fcntl.flock(busy, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                with contextlib.suppress(ProcessLookupError, ValueError):
                    os.killpg(int(busy.read()), signal.SIGKILL)
            (self.folder / "busy").unlink()


def idle() -> Iterator[KindRecord]:
    """Lock each cluster that no run is using. The caller releases it."""
    for folder in sorted(_folder().glob(f"{_PREFIX}*")):
        try:
            record = KindRecord(folder)
        except (BlockingIOError, FileNotFoundError, PermissionError):
            continue
        yield record
