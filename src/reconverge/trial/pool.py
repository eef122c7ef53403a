"""Worker processes, each with a cluster of its own. More of them work while cores are idle."""

import asyncio
import contextlib
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from multiprocessing import reduction, resource_tracker
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, Literal

from reconverge.base import children, cores, debug_log, keyboard, settings
from reconverge.base.errors import BadInputError, HarnessError, explain
from reconverge.clusters.choice import ClusterChoice
from reconverge.programs import kubernetes
from reconverge.trial.baselines import BrokenBaselineError
from reconverge.trial.case import Case
from reconverge.trial.runner import Runner

Lane = Literal["first", "refine", "sweep", "last"]

MOST_A_CORE = 6
_TIDYING = 60.0
# A cluster takes seconds of a core to start, and up to a tenth of one to keep.
_SAMPLES_FOR_A_NEW_CLUSTER = 3
_KEPT_IDLE = 60.0
_ENDING = {signal.SIGINT, signal.SIGTERM}


class OutOfTimeError(Exception):
    """The budget was spent before a job's turn came."""


@dataclass(frozen=True)
class TrialJob:
    work: Callable[[Runner, Case], Any]
    case: Case


@dataclass
class _Asked:
    choose: Callable[[], TrialJob | None]
    done: asyncio.Future[Any]
    even_late: bool


@dataclass(eq=False)
class _Worker:
    process: BaseProcess
    pipe: Connection
    notices: Connection
    """It reads these even during a job."""
    job: _Asked | None = None
    idle_since: float = 0.0
    is_leaving: bool = False


class Pool:
    """`first` jobs go ahead of all, and `last` jobs after all. The other two lanes take turns."""

    def __init__(
        self,
        folder: Path,
        clusters: ClusterChoice,
        *,
        busy: int,
        most: int,
        baselines: int,
        has_keyboard: bool = False,
    ) -> None:
        """`busy` jobs run at once in any case, and up to `most` while cores are idle."""
        self.most = most
        self.baselines = baselines
        self._arguments = folder, clusters, baselines
        self._has_keyboard = has_keyboard
        self.busy = busy
        self.is_open = True
        self._round = 0
        self._is_looking = False
        self._job_ended = asyncio.Event()
        self._ahead: tuple[Lane, ...] = ("first",)
        self._cores = cores.IdleCores()
        self._workers: list[_Worker] = []
        self._lanes: dict[Lane, deque[_Asked]] = {
            "first": deque(),
            "refine": deque(),
            "sweep": deque(),
            "last": deque(),
        }
        settings.digest_key()
        kubernetes.default()
        self._context = multiprocessing.get_context("forkserver")
        # Workers are forked from one process, which imports what this one has imported of ours.
        ours = [name for name in sys.modules if name.startswith("reconverge.")]
        self._context.set_forkserver_preload(ours)

    async def run(
        self, choose: Callable[[], TrialJob | None], lane: Lane, *, even_late: bool = False
    ) -> Any:
        """What the job's work returns. `choose` is asked when its turn comes, and may give None.

        With `even_late`, it also runs once the time is up.
        """
        if not (self.is_open or even_late):
            raise OutOfTimeError
        asked = _Asked(choose, asyncio.get_running_loop().create_future(), even_late)
        self._lanes[lane].append(asked)
        self._dispatch()
        return await asked.done

    def keep_going(self) -> None:
        """Look for a job to start now and then, as cores fall idle without any event."""
        if not self._is_looking:
            self._is_looking = True
            self._look()

    def _look(self) -> None:
        self._cores.sample()
        self._dispatch()
        for worker in [worker for worker in self._workers if not worker.is_leaving][self.busy :]:
            if not worker.job and time.monotonic() > worker.idle_since + _KEPT_IDLE:
                worker.is_leaving = True
                worker.process.terminate()
        asyncio.get_running_loop().call_later(cores.SAMPLE, self._look)

    def wind_down(self) -> None:
        """From now on, finishing what has been found goes ahead of finding more."""
        self._ahead = ("first", "refine")

    def time_is_up(self) -> None:
        self.is_open = False
        for lane in self._lanes.values():
            for asked in [asked for asked in lane if not asked.even_late]:
                lane.remove(asked)
                if not asked.done.done():
                    asked.done.set_exception(OutOfTimeError())

    async def begin_again(self) -> None:
        """After an edit, once nobody waits for a job: end those under way. The clusters stay."""
        self._round += 1
        for worker in self._workers:
            with contextlib.suppress(OSError):
                worker.notices.send(self._round)
        while any(worker.job for worker in self._workers):
            self._job_ended.clear()
            await self._job_ended.wait()

    def close(self) -> None:
        for worker in self._workers:
            worker.process.terminate()
        for worker in self._workers:
            worker.process.join(_TIDYING)
            worker.process.kill()

    def _dispatch(self) -> None:
        while any(self._lanes.values()):
            taken = sum(bool(worker.job) for worker in self._workers)
            free = [worker for worker in self._workers if not (worker.job or worker.is_leaving)]
            # While trials wait, more than `busy` may run. On busy cores each would cost more.
            samples = 1 if free else _SAMPLES_FOR_A_NEW_CLUSTER
            is_full = not free and len(self._workers) >= self.most
            if is_full or (taken >= self.busy and not self._cores.take_spare(samples)):
                return
            in_turn = sorted(self._lanes, key=lambda name: name == "last")
            lane = next(name for name in (*self._ahead, *in_turn) if self._lanes[name])
            self._lanes[lane] = self._lanes.pop(lane)
            asked = self._lanes[lane].popleft()
            if asked.done.done():
                continue
            try:
                job = asked.choose()
            except Exception as error:
                asked.done.set_exception(error)
                continue
            if not job:
                asked.done.set_result(None)
                continue
            worker = free[0] if free else self._start_worker()
            worker.job = asked
            # If the worker has died, `_hear` is about to see the end of its pipe.
            with contextlib.suppress(OSError):
                worker.pipe.send((job.work, job.case, self._round))

    def _start_worker(self) -> _Worker:
        ours, theirs = self._context.Pipe()
        heard, notices = self._context.Pipe(duplex=False)
        with theirs, heard, _signals_held():
            process = self._context.Process(target=_serve, args=(theirs, heard, *self._arguments))
            process.start()
            self._workers.append(_Worker(process, ours, notices))
        ours.send(self._has_keyboard)
        if self._has_keyboard:
            reduction.send_handle(ours, 0, process.pid)
        asyncio.get_running_loop().add_reader(ours.fileno(), self._hear, self._workers[-1])
        return self._workers[-1]

    def _hear(self, worker: _Worker) -> None:
        try:
            kind, answer = worker.pipe.recv()
        except (EOFError, OSError):
            asyncio.get_running_loop().remove_reader(worker.pipe.fileno())
            self._workers.remove(worker)
            kind, answer = "error", HarnessError("its worker died.")
        if job := worker.job:
            worker.job, worker.idle_since = None, time.monotonic()
            self._job_ended.set()
            if not job.done.done():
                (job.done.set_exception if kind == "error" else job.done.set_result)(answer)
        # Whoever waited for that answer may have a more pressing job to add.
        asyncio.get_running_loop().call_later(0.01, self._dispatch)


@contextlib.contextmanager
def _signals_held() -> Iterator[None]:
    """A process that starts meanwhile inherits this, and so prints no traceback as it imports."""
    # Starting this helper would release them.
    resource_tracker.ensure_running()
    signal.pthread_sigmask(signal.SIG_BLOCK, _ENDING)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _ENDING)


def _serve(
    pipe: Connection, notices: Connection, folder: Path, clusters: ClusterChoice, baselines: int
) -> None:
    # Ctrl-C reaches the whole group, and it is for the pool to say when we end.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, _interrupt_once)
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    with contextlib.ExitStack() as stack:
        stack.callback(children.end_all)
        stack.enter_context(contextlib.suppress(EOFError, KeyboardInterrupt, BrokenPipeError))
        runner = stack.enter_context(Runner(folder, clusters, baselines=baselines))
        threading.Thread(target=_hear_of_edits, args=(notices, runner), daemon=True).start()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _ENDING)
        if pipe.recv():
            keyboard.listen_on(reduction.recv_handle(pipe))
        while True:
            work, case, number = pipe.recv()
            try:
                runner.enter_round(number)
                pipe.send(("done", work(runner, case)))
            except Exception as error:
                is_ours = isinstance(error, BadInputError | BrokenBaselineError)
                kind = type(error) if is_ours else HarnessError
                is_expected = isinstance(error, BadInputError | HarnessError | OSError)
                pipe.send(
                    ("error", kind(explain(error) if is_expected else debug_log.crashed(error)))
                )


def _hear_of_edits(notices: Connection, runner: Runner) -> None:
    with contextlib.suppress(EOFError, OSError):
        while True:
            runner.rounds.overtake(notices.recv())


def _interrupt_once(*_: object) -> None:
    """SIGTERM may come to the whole group and then from the pool. The clean-up must go on."""
    signal.signal(signal.SIGTERM, lambda *_: None)
    raise KeyboardInterrupt


def _end_with_the_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
