import re

import pytest

from reconverge.base import bundled
from reconverge.programs import pinned

HELPERS = ("etcd", "registry", "containerd", "toxiproxy", "kwok", "coredns")
OPM = bundled.FIXTURES / "olm/go/opm"
KNATIVE = bundled.FIXTURES / "knative-serving/go/v0.44.0"
REVISIONS = bundled.FIXTURES / "revision-controller/go"


@pytest.mark.parametrize(("version", "fits"), [("3.6.4", True), ("3.5.9", False)])
def test_the_etcd_of_envtest_is_taken_if_it_is_new_enough(tmp_path, monkeypatch, version, fits):
    (tmp_path / "etcd").write_text(f"#!/bin/sh\necho etcd Version: {version}\n")
    (tmp_path / "etcd").chmod(0o755)
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(tmp_path))
    assert (pinned._envtests_etcd.__wrapped__() == tmp_path / "etcd") == fits


@pytest.mark.parametrize(
    "folders",
    [
        [*(pinned.PINS / name for name in HELPERS), OPM],
        [KNATIVE, *(REVISIONS / version for version in ("affected", "fixed"))],
    ],
)
def test_builds_that_can_share_compiled_packages_require_the_same_versions(folders):
    """Go compiles a package again for each version of anything that it imports."""
    common = r"^\t((?:golang.org/x/(?:net|sys|text)|google.golang.org/(?:grpc|protobuf)) \S+)"
    texts = ((folder / "go.mod").read_text() for folder in folders)
    pins = {pin for text in texts for pin in re.findall(common, text, re.MULTILINE)}
    assert len(pins) == len({pin.split()[0] for pin in pins}) >= 4, sorted(pins)
