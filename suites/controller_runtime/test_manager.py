"""An operator on controller-runtime recovers with informers that stream their first state."""

import pytest


@pytest.mark.watch
@pytest.mark.trial("controller-runtime")
def test_streams_again_while_its_watches_keep_expiring(trial):
    trial.inject("watch-expire", end={"duration": "8s"})
    trial.run()


@pytest.mark.errors
@pytest.mark.trial("controller-runtime")
def test_outlasts_the_retries_of_its_client(trial):
    """client-go sends a throttled request eleven times before the reconciler hears of it."""
    status = {"verb": "update", "resource": "notices", "subresource": "status"}
    trial.inject("error", status=429, match=status, end={"count": 11})
    trial.run()
