"""An operator on the Java Operator SDK recovers where its libraries have ways of their own."""

import pytest


@pytest.mark.crash
@pytest.mark.trial("java-operator-sdk")
def test_two_processes_write_the_children(trial):
    """Each puts a name of its own into the annotation `javaoperatorsdk.io/previous`."""
    child = {"verb": "write", "resource": "configmaps"}
    trial.inject("crash", match=child, start={"step": 5}, end={"count": 1})
    trial.run()


@pytest.mark.errors
@pytest.mark.trial("java-operator-sdk")
def test_outlasts_the_retries_of_its_client(trial):
    """fabric8 sends a throttled request eleven times before the reconciler hears of it."""
    status = {"verb": "patch", "resource": "notices", "subresource": "status"}
    trial.inject("error", status=429, match=status, end={"count": 11})
    trial.run()


@pytest.mark.watch
@pytest.mark.trial("java-operator-sdk")
def test_lists_again_while_its_websockets_keep_expiring(trial):
    trial.inject("watch-expire", end={"duration": "8s"})
    trial.run()


@pytest.mark.trial("java-operator-sdk", plan="child-comes-and-goes-unseen")
def test_makes_a_child_again_that_came_and_went_unseen(trial):
    """operator-framework/java-operator-sdk#3348: it went on trusting its copy of the child."""
    trial.run()


@pytest.mark.watch
@pytest.mark.trial("java-operator-sdk")
def test_does_not_count_the_deleted_child_of_an_earlier_owner(trial):
    """The SDK finds a dependent by its name, and the cache still holds the old one."""
    children = {"resource": "configmaps"}
    trial.inject("watch-hold", match=children, start={"step": 7}, end={"duration": "2s"})
    trial.run()
