"""A deleted sample comes back while the operator manages it, and only then."""

import pytest

SMOKE = ["2019-11-13"]
HTTPD = {"of": "imagestreams/httpd", "namespace": "openshift"}


@pytest.mark.trial(
    "samples-operator", plan=["child-deleted", "config-edited-behind-a-stale-watch"], smoke=SMOKE
)
def test_deleted_samples_come_back(trial):
    """Red Hat Bugzilla 1658898: under Managed, a deleted ImageStream was not recreated."""
    trial.run()


@pytest.mark.trial("samples-operator", plan="recovery-not-stored")
def test_says_that_it_has_recovered(trial):
    trial.run()


@pytest.mark.trial("samples-operator")
def test_a_retagged_stream_is_left_as_the_user_made_it(trial):
    nginx = {"of": "imagestreams/nginx", "namespace": "openshift"}
    tags = [{"name": "mine", "from": {"kind": "ImageStreamTag", "name": "1.12"}}]
    trial.patch(nginx["of"], {"spec": {"tags": tags}}, namespace="openshift")
    trial.expect("leaves-alone", **nginx, watch_for="8s")

    # The workload makes the operator look at all of its samples again.
    trial.run()


@pytest.mark.trial("samples-operator")
def test_nothing_comes_back_while_unmanaged(trial):
    trial.run()
    trial.patch("configs/cluster", {"spec": {"managementState": "Unmanaged"}})
    trial.wait("configs/cluster", "jsonpath={.status.managementState}=Unmanaged")
    trial.waive("recreates", reason="The operator is Unmanaged.")

    trial.delete(HTTPD["of"], namespace="openshift")
    trial.expect("never", "create", **HTTPD, watch_for="8s")
