"""An operator on kube-rs recovers with streams alone, since it never falls back to a list."""

import pytest


@pytest.mark.watch
@pytest.mark.trial("kube-rs")
def test_streams_again_while_its_watches_keep_expiring(trial):
    trial.inject("watch-expire", end={"duration": "8s"})
    trial.run()


@pytest.mark.watch
@pytest.mark.errors
@pytest.mark.trial("kube-rs")
def test_survives_a_refused_stream(trial):
    notices = {"resource": "notices"}
    trial.inject("watch-expire", match=notices, end={"count": 1})
    trial.inject("error", status=500, match=notices | {"verb": "watch"}, end={"count": 2})
    trial.run()
