import pytest

from reconverge.programs import pinned


@pytest.mark.parametrize(("version", "fits"), [("3.6.4", True), ("3.5.9", False)])
def test_the_etcd_of_envtest_is_taken_if_it_is_new_enough(tmp_path, monkeypatch, version, fits):
    (tmp_path / "etcd").write_text(f"#!/bin/sh\necho etcd Version: {version}\n")
    (tmp_path / "etcd").chmod(0o755)
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(tmp_path))
    assert (pinned._envtests_etcd.__wrapped__() == tmp_path / "etcd") == fits
