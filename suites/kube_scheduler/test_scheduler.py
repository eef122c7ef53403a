"""Kubernetes' own scheduler."""

import pytest

VERSIONS = ["1.34.3", "1.37.2"]


@pytest.mark.trial(
    "kube-scheduler", workload="schedule", plan="scheduler-binding", versions=VERSIONS
)
def test_a_bound_pod_says_that_it_is_scheduled(trial):
    """kubernetes/kubernetes#139602: it takes the lost reply for a failure, and reports that."""
    trial.run()


@pytest.mark.trial("kube-scheduler", workload="replace", plan="scheduler-exit", versions=VERSIONS)
def test_survives_a_pod_that_was_replaced_unseen(trial):
    """kubernetes/kubernetes#141255: it takes the two pods for one that has moved, and exits."""
    trial.run()
