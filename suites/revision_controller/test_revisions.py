"""latestAvailableRevision only rises, even in writes that the API server refuses."""

import pytest

EVERY = ["affected", "fixed", "recent"]


@pytest.mark.trial(
    "revision-controller", plan="stale-configmaps-and-status", smoke=["affected", "fixed"]
)
def test_does_not_lower_the_revision(trial):
    """OCPBUGS-48276: it fails to see its own last write, and tries to go back."""
    trial.run()


@pytest.mark.trial(
    "revision-controller", plan=["stale-configmaps", "stale-secrets"], versions=EVERY
)
def test_what_the_fix_left_unfixed(trial):
    trial.run()
