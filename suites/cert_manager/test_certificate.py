"""A Certificate is issued from one request."""

import pytest


@pytest.mark.trial(
    "cert-manager",
    plan="stale-requests",
    versions=["v1.11.5", "v1.11.5+StableCertificateRequestName"],
)
def test_makes_one_request(trial):
    """cert-manager/cert-manager#4956: it gives up waiting for its cache, and asks again."""
    trial.run()


@pytest.mark.trial("cert-manager", plan="stale-secrets")
def test_issues_once(trial):
    trial.run()
