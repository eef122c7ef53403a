import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from reconverge.clusters.choice import ClusterChoice
from reconverge.trial.runner import Runner

os.environ["RECONVERGE_NO_PULL"] = "1"
# The failures that these tests plant are not for the job's own page.
os.environ.pop("GITHUB_ACTIONS", None)
os.environ.pop("GITHUB_STEP_SUMMARY", None)
pytest.register_assert_rewrite("pod_cases")
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=150
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def runner(tmp_path_factory):
    """Runs trials on one embedded cluster."""
    with Runner(tmp_path_factory.mktemp("run"), ClusterChoice("embedded")) as running:
        yield running


NEEDS = {"programs", "cluster", "browser", "kind", "slow", "verdicts"}


def needs_of(item):
    return NEEDS & {marker.name for marker in item.iter_markers()}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        needs = needs_of(item)
        if "verdicts" in needs or ("runner" in item.fixturenames and "kind" not in needs):
            item.add_marker("cluster")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """A test with no marker runs offline with an empty cache, so that a missing marker shows."""
    if needs_of(item) or not item.path.is_relative_to(Path(__file__).parent):
        return (yield)
    with tempfile.TemporaryDirectory() as cache, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RECONVERGE_CACHE", cache)
        patch.setenv("RECONVERGE_OFFLINE", "1")
        return (yield)
