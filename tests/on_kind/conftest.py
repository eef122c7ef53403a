"""These tests need Docker or Podman. Run them with `make test-kind`."""

import os

import pytest

from reconverge.clusters.choice import ClusterChoice
from reconverge.trial.runner import Runner


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    choice = ClusterChoice("kind", os.environ.get("RECONVERGE_KIND_IMAGE"))
    with Runner(tmp_path_factory.mktemp("run"), choice) as running:
        yield running
