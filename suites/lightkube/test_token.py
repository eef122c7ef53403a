"""The client library lightkube."""

import pytest


@pytest.mark.trial("lightkube", plan="token-expired", versions=["0.19.1", "0.21.0"])
def test_reads_a_rotated_token(trial):
    """gtsystem/lightkube#141: it read the ServiceAccount's token only as it started."""
    trial.run()
