"""Worker processes, each with a cluster of its own. A job that only waits gives up its turn."""

import asyncio
import contextlib
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, Literal, TypeVar

from reconverge.base import cores, debug_log
from reconverge.base.errors import BadInputError, HarnessError, explain
from reconverge.clusters.choice import ClusterChoice
from reconverge.explore.jobs import Idle
from reconverge.trial.baselines import BrokenBaselineError
from reconverge.trial.case import Case
from reconverge.trial.runner import Runner

T = TypeVar("T")
Work = Callable[[Runner, Case, Idle], T]
Lane = Literal["first", "refine", "sweep"]

# One more than a suite has, since a search compares far more trials with them.
BASELINES = 3
_TIDYING = 60.0


class OutOfTimeError(Exception):
    """The budget was spent before a job's turn came."""


@dataclass
class _Job:
    work: Work[Any]
    case: Callable[[], Case | None]
    done: asyncio.Future[Any]


@dataclass(eq=False)
class _Worker:
    process: BaseProcess
    pipe: Connection
    job: _Job | None = None
    waits: bool = False


class Pool:
    """`first` jobs go ahead of all. The other two lanes take turns."""

    def __init__(self, folder: Path, clusters: ClusterChoice, *, busy: int, most: int) -> None:
        self.most = most
        self._arguments = folder, clusters
        self._busy = busy
        self._open = True
        self._ahead: tuple[Lane, ...] = ("first",)
        self._cores = cores.IdleCores()
        self._workers: list[_Worker] = []
        self._lanes: dict[Lane, deque[_Job]] = {
            "first": deque(),
            "refine": deque(),
            "sweep": deque(),
        }
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload([__name__])

    async def run(self, work: Work[T], case: Callable[[], Case | None], lane: Lane) -> T | None:
        """`case` is asked when the job's turn comes. If it gives None, so does this."""
        if not self._open:
            raise OutOfTimeError
        job = _Job(work, case, asyncio.get_running_loop().create_future())
        self._lanes[lane].append(job)
        self._dispatch()
        answer: T | None = await job.done
        return answer

    def keep_going(self) -> None:
        """Look for a job to start now and then, as cores fall idle without any event."""
        self._dispatch()
        asyncio.get_running_loop().call_later(cores.SAMPLE, self.keep_going)

    def wind_down(self) -> None:
        """From now on, finishing what has been found goes ahead of finding more."""
        self._ahead = ("first", "refine")

    def time_is_up(self) -> None:
        self._open = False
        for lane in self._lanes.values():
            while lane:
                if not (done := lane.pop().done).done():
                    done.set_exception(OutOfTimeError())

    def close(self) -> None:
        for worker in self._workers:
            worker.process.terminate()
        for worker in self._workers:
            worker.process.join(_TIDYING)
            worker.process.kill()

    def _dispatch(self) -> None:
        while any(self._lanes.values()):
            taken = [worker for worker in self._workers if worker.job]
            if len(taken) >= self.most or sum(not worker.waits for worker in taken) >= self._busy:
                return
            # Start an extra job beside waiting ones only if the cores have time to spare.
            if len(taken) >= self._busy and not self._cores.take_spare():
                return
            lane = next(name for name in (*self._ahead, *self._lanes) if self._lanes[name])
            self._lanes[lane] = self._lanes.pop(lane)
            job = self._lanes[lane].popleft()
            if job.done.done():
                continue
            try:
                case = job.case()
            except Exception as error:
                job.done.set_exception(error)
                continue
            if not case:
                job.done.set_result(None)
                continue
            worker = (
                next((each for each in self._workers if not each.job), None) or self._start_worker()
            )
            worker.job, worker.waits = job, False
            # If the worker has died, `_hear` is about to see the end of its pipe.
            with contextlib.suppress(OSError):
                worker.pipe.send((job.work, case))

    def _start_worker(self) -> _Worker:
        ours, theirs = self._context.Pipe()
        with theirs:
            process = self._context.Process(target=_serve, args=(theirs, *self._arguments))
            process.start()
        self._workers.append(_Worker(process, ours))
        asyncio.get_running_loop().add_reader(ours.fileno(), self._hear, self._workers[-1])
        return self._workers[-1]

    def _hear(self, worker: _Worker) -> None:
        try:
            kind, answer = worker.pipe.recv()
        except (EOFError, OSError):
            asyncio.get_running_loop().remove_reader(worker.pipe.fileno())
            self._workers.remove(worker)
            kind, answer = "error", HarnessError("its worker died.")
        if kind == "idle":
            worker.waits = True
        elif job := worker.job:
            worker.job = None
            if not job.done.done():
                (job.done.set_exception if kind == "error" else job.done.set_result)(answer)
        # Whoever waited for that answer may have a more pressing job to add.
        asyncio.get_running_loop().call_later(0.01, self._dispatch)


def _serve(pipe: Connection, folder: Path, clusters: ClusterChoice) -> None:
    # Ctrl-C reaches the whole group, and it is for the pool to say when we end.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    with (
        contextlib.suppress(EOFError, KeyboardInterrupt, BrokenPipeError),
        Runner(folder, clusters, baselines=BASELINES) as runner,
    ):
        while True:
            work, case = pipe.recv()
            try:
                pipe.send(("done", work(runner, case, lambda: pipe.send(("idle", None)))))
            except Exception as error:
                is_ours = isinstance(error, BadInputError | BrokenBaselineError)
                kind = type(error) if is_ours else HarnessError
                is_expected = isinstance(error, BadInputError | HarnessError | OSError)
                pipe.send(
                    ("error", kind(explain(error) if is_expected else debug_log.crashed(error)))
                )


def _end_with_the_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
