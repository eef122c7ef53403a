"""What `check` and `explore` both do around their trials."""

import argparse
import asyncio
import contextlib
import signal
from collections.abc import Awaitable, Iterator
from pathlib import Path

from reconverge.clusters.choice import ClusterChoice
from reconverge.explore.plans.changed import ChangedCode
from reconverge.history.records import CANDIDATE
from reconverge.reports.results import folder
from reconverge.targets import candidate
from reconverge.targets.target import Target


def clusters(given: argparse.Namespace) -> ClusterChoice:
    return ClusterChoice(given.cluster, given.kind_image, given.keep_cluster, given.host_address)


def to_test(given: argparse.Namespace, target: Target, version: str) -> tuple[Target, str]:
    """With --source or --image, the candidate that stands in for the version."""
    if not (given.source or given.image):
        return target, version
    source = Path(given.source).resolve() if given.source else None
    return candidate.of(target, version, source, given.image), CANDIDATE


def changed_code(given: argparse.Namespace, target: Target) -> ChangedCode | None:
    return None if given.changed_since is None else ChangedCode(target, given.changed_since)


@contextlib.contextmanager
def run_folder(given: argparse.Namespace) -> Iterator[Path]:
    out = Path(given.out).resolve() if given.out else folder.fresh_under(Path.cwd() / "reports")
    folder.check_writable(out)
    with folder.taken(out):
        if not given.out:
            folder.point_latest_at(out)
        try:
            yield out
        finally:
            folder.tidy(out)


def runs_to_its_end(work: Awaitable[None]) -> bool:
    """Return False if Ctrl-C or SIGTERM ended it."""
    try:
        asyncio.run(_until_terminated(work))
    except (KeyboardInterrupt, asyncio.CancelledError):
        return False
    return True


async def _until_terminated(work: Awaitable[None]) -> None:
    """Have SIGTERM cancel it, as asyncio has Ctrl-C do. An exception would land in any task."""
    loop, task = asyncio.get_running_loop(), asyncio.ensure_future(work)
    usual = signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(task.cancel))
    try:
        await task
    finally:
        signal.signal(signal.SIGTERM, usual)
