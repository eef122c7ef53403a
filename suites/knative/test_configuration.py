"""A Configuration that is updated under faults never goes back.

The `monotonic` contracts are in fixtures/knative-serving/target.yaml.
"""

import pytest


@pytest.mark.trial("knative-serving", workload="update", plan="stale-watch-and-lost-replies")
def test_there_is_one_revision_for_each_generation(trial):
    trial.run()

    labels = (revision["metadata"]["labels"] for revision in trial.objects("revisions"))
    generations = sorted(label["serving.knative.dev/configurationGeneration"] for label in labels)
    assert generations == ["1", "2", "3"]


@pytest.mark.trial(
    "knative-serving", workload="update", plan="status-reply-lost-behind-stale-caches"
)
def test_the_latest_created_revision_does_not_go_back(trial):
    trial.run()
