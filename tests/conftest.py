import os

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
