"""kopf keeps watching, and keeps its hands off other people's finalizers."""

import pytest


@pytest.mark.trial("kopf", plan="watch-restart-throttled", versions=["1.36.0", "1.36.1"])
@pytest.mark.trial(
    "kopf", plan="watch-restart-throttled-in-plain-text", versions=["1.42.1", "1.42.2"]
)
def test_survives_a_throttled_watch(trial):
    """nolar/kopf#1108: the watcher dies of a 429, and the process never notices."""
    trial.run()


@pytest.mark.trial(
    "kopf",
    workload="shared-finalizers",
    plan="finalizer-patch-stalls",
    versions=["1.41.1", "1.43.0", "1.44.0"],
)
def test_keeps_another_finalizer(trial):
    """nolar/kopf#1106: its merge patch replaces the whole list. 1.43.0 then puts it back."""
    trial.run()


@pytest.mark.trial("kopf", plan="watch-goes-silent", versions=["1.43.0", "1.44.0"])
def test_notices_a_silent_watch(trial):
    """nolar/kopf#957: with the default time-outs, it waits on a dead connection for ever."""
    trial.run()


@pytest.mark.trial("kopf-namespace", plan="none", versions=["1.41.1", "1.42.1"])
def test_lets_a_namespace_be_deleted(trial):
    """nolar/kopf#1088: it takes no fault. Nobody is left to take kopf's finalizer off."""
    trial.run()


@pytest.mark.trial("kopf-relogin", plan="kopf-relogin", versions=["1.37.5", "1.38.0"])
def test_keeps_its_watchers_over_a_new_login(trial):
    """nolar/kopf#980: the login closes the session under the other watchers."""
    trial.run()


@pytest.mark.trial("kopf-timer", plan="status-fails-for-long")
def test_a_timer_outlives_a_long_outage(trial):
    """nolar/kopf#642: the error of the last retry ends the timer's task."""
    trial.run()


@pytest.mark.trial("kopf-timer", plan="api-service-down")
def test_starts_while_an_unrelated_api_is_down(trial):
    """nolar/kopf#1073: it reads every API group as it starts, and one error fails that."""
    trial.run()
