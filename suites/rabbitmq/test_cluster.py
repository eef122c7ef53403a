"""The four bugs that Sieve found in RabbitMQ's cluster-operator, and two more."""

import pytest


@pytest.mark.trial(
    "rabbitmq", workload="recreate", plan="restart-in-deletion", versions=["v1.6.0", "v1.7.0"]
)
def test_spares_the_statefulset_of_a_newer_cluster(trial):
    """rabbitmq/cluster-operator#648: it deletes by name what an older cluster of that name had."""
    trial.run()


@pytest.mark.trial("rabbitmq", workload="resize", plan="restart-before-resize", versions="v1.6.0")
def test_does_not_resize_backwards(trial):
    """rabbitmq/cluster-operator#653: any difference in size makes it delete the StatefulSet."""
    trial.run()


@pytest.mark.trial("rabbitmq", workload="scale", plan="scale-unseen", versions="v1.6.0")
def test_ends_the_same_if_it_misses_a_change(trial):
    """rabbitmq/cluster-operator#758: it never sees three, so two is no scaling down."""
    trial.run()


@pytest.mark.trial(
    "rabbitmq", workload="resize", plan="crash-in-resize", versions=["v1.6.0", "v1.7.0"]
)
def test_finishes_a_resize_after_a_crash(trial):
    """rabbitmq/cluster-operator#782: the new StatefulSet has the new size, so no resize is due."""
    trial.run()


@pytest.mark.trial("rabbitmq", workload="scale", plan="statefulset-reply-lost", versions="v1.7.0")
def test_enables_feature_flags_after_a_lost_reply(trial):
    """It marks a new StatefulSet for that only if it has heard that it was stored."""
    trial.run()


@pytest.mark.trial(
    "rabbitmq", workload="recreate", plan="service-annotation-removed", versions="v1.7.0"
)
def test_removes_an_annotation_from_the_service(trial):
    """rabbitmq/cluster-operator#968: it merges the spec's annotations into those that are there."""
    trial.run()
