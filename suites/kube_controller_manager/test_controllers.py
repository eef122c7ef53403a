"""Kubernetes' own controllers."""

import pytest

TARGET = "kube-controller-manager"


@pytest.mark.trial(TARGET, workload="job", plan="stale-jobs", versions=["1.33.4", "1.34.3"])
def test_a_job_runs_once(trial):
    """kubernetes/kubernetes#130103: the finished pod is no longer counted, so another is made."""
    trial.run()


@pytest.mark.trial(
    TARGET, workload="collect", plan="one-resource-cannot-be-listed", versions=["1.31.4", "1.32.2"]
)
def test_collects_garbage_past_a_broken_resource(trial):
    """kubernetes/kubernetes#101078: the collector waits until every cache has synced."""
    trial.run()


@pytest.mark.trial("taint-eviction", plan="taint-eviction", versions=["1.34.3", "1.37.2"])
def test_evicts_a_pod_after_some_seconds_of_errors(trial):
    """kubernetes/kubernetes#140639: its few tries are over at once, and it makes no more."""
    trial.run()


@pytest.mark.trial(
    TARGET, workload="reparent", plan="gc-reparent", versions=["1.33.4", "1.34.3", "1.37.2"]
)
def test_spares_an_object_that_has_a_new_owner(trial):
    """kubernetes/kubernetes#114603: its delete had no precondition on the resourceVersion."""
    trial.run()


@pytest.mark.trial("endpointslices", plan="node-gone", versions=["1.23.6", "1.25.3", "1.37.2"])
def test_publishes_a_new_pod_while_another_pods_node_is_gone(trial):
    """kubernetes/kubernetes#107927: one failed look-up of a Node ended the whole sync."""
    trial.run()


@pytest.mark.trial(
    "deployment-controller", plan="labelled-replica-sets", versions=["1.34.3", "1.37.2"]
)
def test_knows_its_replica_set_after_a_webhook_has_changed_it(trial):
    """kubernetes/kubernetes#57167: it takes the changed template for a collision of hashes."""
    trial.run()


@pytest.mark.trial("resource-claims", plan="many-pods-behind-stale-claims")
def test_makes_one_claim_for_each_of_many_pods(trial):
    """kubernetes/kubernetes#140217: it remembers only the last 100 claims that it has made."""
    trial.run()
