"""A Revision becomes Ready, whatever went wrong on the way."""

import pytest

REVISION = "revisions/hello-00001"
REASON = 'jsonpath={.status.conditions[?(@.type=="Ready")].reason}'


@pytest.mark.trial("knative-serving", plan="registry-401-lost-status", smoke=["v0.42.2", "v0.44.0"])
def test_recovers_from_registry_401(trial):
    """knative/serving#15466: the pods run, yet the Revision stays ContainerMissing."""
    trial.run()


@pytest.mark.trial(
    "knative-serving",
    plan=["registry-401", "api-latency", "write-conflict"],
    versions=["v0.44.0"],
    smoke=["v0.44.0"],
)
def test_the_fixed_release_recovers(trial):
    trial.run()


@pytest.mark.latency
@pytest.mark.trial("knative-serving", smoke=["v0.44.0"])
def test_deployment_post_stalls(trial):
    """knative/serving#14139: Deploying, while the POST ends in "context deadline exceeded"."""
    stall = trial.inject("stall", match={"verb": "create", "resource": "deployments"})
    trial.run(steps=1)

    # The controller gives one reconcile 30 s.
    warning = "type=Warning,reason=InternalError,involvedObject.kind=Revision"
    trial.wait("events", "create", fields=warning, during_fault=True, timeout="45s")
    trial.wait(REVISION, f"{REASON}=Deploying", during_fault=True)
    assert any("context deadline exceeded" in e["message"] for e in trial.objects("events"))

    stall.heal()
    trial.run()


@pytest.mark.registry
@pytest.mark.trial("knative-serving")
def test_digest_resolution_times_out(trial):
    slow = trial.inject("registry-slow", match={"endpoint": "manifest"})
    trial.run(steps=1)

    trial.wait(REVISION, f"{REASON}=ResolvingDigests", during_fault=True)
    trial.wait(REVISION, f"{REASON}=ContainerMissing", during_fault=True)

    slow.heal()
    trial.run()


@pytest.mark.latency
@pytest.mark.trial("knative-serving")
def test_webhook_is_down_when_a_revision_is_due(trial):
    creating = {"verb": "create", "resource": "revisions"}
    down = trial.inject("webhook-down", start={"request": creating})
    trial.run(steps=1)

    trial.wait("events", "create", fields="type=Warning,reason=CreationFailed", during_fault=True)
    assert not trial.objects("revisions")

    down.heal()
    trial.run()
