"""The conformance matrix: each target's workloads, under each plan in faults/."""

import pytest


@pytest.mark.matrix
def test_recovers(trial):
    trial.run()
