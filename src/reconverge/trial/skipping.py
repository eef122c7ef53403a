"""Move on the clocks of a trial's instrumented Go processes, and see whether their code runs."""

import contextlib
import struct
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from reconverge.history.recorder import Recorder
from reconverge.history.records import Lifecycle, Record, Reply, Request, ServiceCall, Skip
from reconverge.trial.deploy.clock import Clock
from reconverge.trial.settling import await_rest

_FOR_TIMERS_TO_FIRE = 0.05
# Each attempt waits a second for the target to be idle. A resync may keep it busy for longer.
_ATTEMPTS, _AFTER_A_SKIP = 3, 15
# A process saves its coverage counters each time that its clock has gone so far.
_SAVES_EVERY = 0.2
_TO_SAVE, _POLL = 1.0, 0.01
_QUIET, _AFTER_A_READ = 1.0, 0.3
# A counter file's two headers end with the lengths of its strings and of its arguments.
_HEADERS = struct.Struct("<40xII")


@dataclass
class Skipper:
    history: Recorder
    clocks: Callable[[], list[Clock]]
    """Empty unless every working replica has one."""
    counters: Path
    """It has a folder for each process."""
    wall_ahead: float = 0.0
    """Each skip puts the wall clocks so far ahead of the cluster's."""

    def skip(self, seconds: float, attempts: int = _ATTEMPTS) -> bool:
        """Return whether the clocks moved. Then give the timers that fell due a moment to fire."""
        clocks = self.clocks()
        has_moved = bool(clocks) and all(
            any(clock.skip(seconds, wall_ahead=self.wall_ahead) for _ in range(attempts))
            for clock in clocks
        )
        if has_moved and seconds:
            self.history.pause(_FOR_TIMERS_TO_FIRE)
        return has_moved

    def skip_and_rest(self, seconds: float, *, notes_sleep: bool = False) -> bool:
        """Return once the target has done what fell due. False if it was never idle, or exited."""
        history, began = self.history, self.history.now()
        before = self.what_has_run(hurries=True) if notes_sleep else None
        attempts = _AFTER_A_SKIP if history.afterwards(Skip) else _ATTEMPTS
        if not self.skip(seconds, attempts) or not self.skip(0, _AFTER_A_SKIP):
            return False
        has_slept = before is not None and self.what_has_run(hurries=True) == before
        if self.has_written(since=began):
            await_rest(history, _QUIET)
        elif self._has_asked(since=began):
            # A write may follow a read, as soon as the client's rate limiter allows.
            await_rest(history, _AFTER_A_READ)
            if self.has_written(since=began):
                await_rest(history, _QUIET)
        # A restart heals much that no retry does.
        if any(event.t > began for event in history.afterwards(Lifecycle)):
            return False
        history.add(Skip(since=began, seconds=seconds, slept=seconds if has_slept else 0.0))
        return True

    def put_the_wall_clocks_back(self) -> None:
        self.wall_ahead = 0.0
        for clock in self.clocks():
            clock.skip(0)

    def has_written(self, *, since: float) -> bool:
        """Whether the server has stored a write that the target sent after the history's end."""
        writes = {r.id for r in self.history.afterwards(Request) if r.t > since and r.writes}
        replies = self.history.afterwards(Reply)
        return any(reply.id in writes and 200 <= reply.stored < 300 for reply in replies)

    def _has_asked(self, *, since: float) -> bool:
        requests = (r for r in self.history.afterwards(Request) if not r.background)
        asked: list[Record] = [*requests, *self.history.afterwards(ServiceCall)]
        return any(record.t > since for record in asked)

    def what_has_run(self, *, hurries: bool = False) -> list[bytes] | None:
        """It stays the same for as long as none of the target's own code runs. None if unknown.

        If it `hurries`, the clocks are moved on to the moment at which the counters are saved.
        """
        asked, processes = time.time_ns(), len(self.clocks())
        for clock in self.clocks() if hurries else ():
            clock.skip(_SAVES_EVERY)
        limit = self.history.now() + _TO_SAVE
        while processes and self.history.now() < limit:
            # Go ends each file's name with the time at which it began to write it.
            files = sorted(self.counters.glob("*/covcounters.*"))
            fresh = {file.parent: file for file in files if int(file.suffix[1:]) > asked}
            with contextlib.suppress(FileNotFoundError):
                if len(fresh) == processes:
                    return [_counts_in(file) for file in fresh.values()]
            self.history.pause(_POLL)
        return None


def _counts_in(file: Path) -> bytes:
    """Without the process's arguments, which Go writes in another order each time."""
    content = file.read_bytes()
    strings, arguments = _HEADERS.unpack_from(content)
    return content[_HEADERS.size + strings + arguments :]
