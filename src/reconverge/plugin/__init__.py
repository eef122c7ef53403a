"""The pytest plugin. Turn it on with `pytest_plugins = ["reconverge.plugin"]` in a conftest.py."""

import contextlib
from collections.abc import Generator, Iterator

import pytest

from reconverge.base import settings
from reconverge.base.errors import BadInputError, HarnessError
from reconverge.plugin import debugging, markers, options
from reconverge.plugin.selection import Selector
from reconverge.plugin.summary_writer import SummaryWriter
from reconverge.plugin.worker import Worker
from reconverge.programs import kubernetes
from reconverge.reports.results import superseded
from reconverge.sandbox.abilities import why_no_namespaces
from reconverge.trial.handle import Trial

SUMMARY_WRITER = pytest.StashKey[SummaryWriter]()
_WORKER = pytest.StashKey[Worker]()


def pytest_addoption(parser: pytest.Parser) -> None:
    options.declare(parser)


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, object, object]:
    """Each worker has a cluster, so there are no more workers than there is room for clusters."""
    asked = getattr(config.option, "numprocesses", None)
    if config.option.fetch_only or debugging.is_interactive(config):
        config.stash[options.WORKERS_REFUSED] = asked not in (None, 0, 1, "auto")
        config.option.numprocesses = 0
    elif asked and not hasattr(config, "workerinput"):
        # pytest_configure reports what is wrong with the options.
        with contextlib.suppress(BadInputError):
            clusters = options.clusters(config)
            may_exceed = clusters.name in ("auto", "embedded") and not why_no_namespaces()
            if not (isinstance(asked, int) and may_exceed):
                room = clusters.capacity()
                workers = min(asked, room) if isinstance(asked, int) else room
                config.option.numprocesses = workers if workers > 1 else 0
    if asked and config.option.numprocesses and config.option.dist == "no":
        # Each worker begins with a stretch of trials of its own, which can share a cluster.
        config.option.dist = "worksteal"
    return (yield)


def pytest_configure(config: pytest.Config) -> None:
    markers.declare(config)
    settings.digest_key()
    if config.option.out and not (hasattr(config, "workerinput") or options.is_dry(config)):
        superseded.mark(config.invocation_params.dir / config.option.out)
    try:
        chosen = options.read(config)
        if not config.option.collectonly:
            kubernetes.default()
        if not hasattr(config, "workerinput") and not chosen.dry:
            config.stash[SUMMARY_WRITER] = SummaryWriter(chosen)
            config.pluginmanager.register(config.stash[SUMMARY_WRITER], "reconverge-summary")
    except (BadInputError, HarnessError) as error:
        raise pytest.UsageError(str(error)) from None
    config.stash[_WORKER] = Worker(config, chosen)
    config.pluginmanager.register(config.stash[_WORKER], "reconverge-worker")
    config.pluginmanager.register(Selector(chosen), "reconverge-selector")


@pytest.fixture
def trial(request: pytest.FixtureRequest) -> Iterator[Trial]:
    """The trial that the test's `trial` or `matrix` marker describes, with its target ready."""
    yield from request.config.stash[_WORKER].trial(request)
