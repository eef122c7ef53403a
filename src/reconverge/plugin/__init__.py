"""The pytest plugin. Turn it on with `pytest_plugins = ["reconverge.plugin"]` in a conftest.py."""

from collections.abc import Iterator

import pytest

from reconverge.base.errors import BadInputError
from reconverge.plugin import markers, options
from reconverge.plugin.keeping import Keeper
from reconverge.plugin.running import Worker
from reconverge.plugin.selection import Selector
from reconverge.trial.handle import Trial

KEEPER = pytest.StashKey[Keeper]()
_WORKER = pytest.StashKey[Worker]()


def pytest_addoption(parser: pytest.Parser) -> None:
    options.declare(parser)


def pytest_configure(config: pytest.Config) -> None:
    markers.declare(config)
    try:
        chosen = options.read(config)
        if not hasattr(config, "workerinput") and not config.option.collectonly:
            config.stash[KEEPER] = Keeper(chosen)
            config.pluginmanager.register(config.stash[KEEPER], "reconverge-keeper")
    except BadInputError as error:
        raise pytest.UsageError(str(error)) from None
    config.stash[_WORKER] = Worker(config, chosen)
    config.pluginmanager.register(config.stash[_WORKER], "reconverge-worker")
    config.pluginmanager.register(Selector(chosen), "reconverge-selector")


@pytest.fixture
def trial(request: pytest.FixtureRequest) -> Iterator[Trial]:
    """The trial that the test's `trial` or `matrix` marker describes, with its target ready."""
    yield from request.config.stash[_WORKER].trial(request)
