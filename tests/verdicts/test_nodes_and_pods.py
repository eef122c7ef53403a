"""Bugs that only the loss of a node or the end of a pod shows, and their sound twin.

The operator is members.py. The contracts are the defaults, with shorter deadlines.
"""

import sys

import pytest
import yaml

from reconverge.base import settings

import support
from planted import CRD, HERE, NOT_LATE, SHORTER

pytestmark = [pytest.mark.verdicts, pytest.mark.slow]

STEPS = yaml.safe_load("""
    - apply: {apiVersion: example.test/v1, kind: Store, metadata: {name: shop}, spec: {size: 1}}
    - {wait: stores/shop, for: "jsonpath={.status.ready}=1", timeout: 8s}
    - {patch: stores/shop, with: {spec: {size: 2}}}
    - {wait: stores/shop, for: "jsonpath={.status.ready}=2", timeout: 8s}
""")
BRIEFLY, ONCE = {"duration": "1s"}, {"count": 1}
AT_THE_END = {"match": {"name": "shop-0"}, "start": "done"}
FAULTS = {
    "silent": [{"inject": "node-silent", "end": BRIEFLY}],
    "lost": [{"inject": "node-silent", "evicts": True, "end": BRIEFLY}],
    "drained": [{"inject": "node-drain", "end": BRIEFLY}],
    "rebooted": [{"inject": "node-reboot", "end": BRIEFLY}],
    "deleted": [{"inject": "node-delete", "start": {"step": 3}}],
    "stuck": [
        {"inject": "pod-stuck", "end": BRIEFLY} | AT_THE_END,
        {"inject": "pod-evict", "end": ONCE} | AT_THE_END,
    ],
    "succeeded": [{"inject": "pod-shutdown", "phase": "Succeeded", "end": ONCE} | AT_THE_END],
    "evicted": [{"inject": "pod-fail", "end": ONCE} | AT_THE_END],
    "restarted": [{"inject": "pod-restart", "end": BRIEFLY} | AT_THE_END],
    "unschedulable": [{"inject": "pod-unschedulable", "end": BRIEFLY}],
}
BUGS = [
    ("rebooted", "address-by-uid", "same-end-state"),
    ("drained", "address-by-name", "same-end-state"),
    ("deleted", "looks-up-nodes-first", "converges"),
    ("succeeded", "keeps-succeeded", "converges"),
    ("stuck", "writes-off-terminating", "converges"),
    ("restarted", "writes-off-restarted", "converges"),
    ("unschedulable", "writes-off-unschedulable", "converges"),
]


@pytest.fixture(autouse=True)
def without_coverage(monkeypatch):
    monkeypatch.setenv(settings.NO_INSTRUMENT, "1")


def write_target(folder, *behaviours):
    spec = {
        "name": "members",
        "cluster": {"node": "simulated"},
        "setup": [{"apply": CRD}],
        "run": {"command": [sys.executable, str(HERE / "members.py"), *behaviours]},
        "workloads": {"main": STEPS},
        "contracts": [*SHORTER, NOT_LATE],
    }
    (folder / "target.yaml").write_text(yaml.safe_dump(spec, sort_keys=False))
    return folder


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return write_target(tmp_path_factory.mktemp("sound"))


@pytest.mark.parametrize("fault", FAULTS)
def test_the_sound_twin_passes(runner, sound, fault):
    result = runner.run(support.case(sound, support.plan(*FAULTS[fault], name=fault)))
    assert result.verdict == "passed", result.message


@pytest.mark.parametrize(("fault", "bug", "contract"), BUGS)
def test_a_bug_fails(runner, tmp_path, fault, bug, contract):
    plan = support.plan(*FAULTS[fault], name=fault)
    result = runner.run(support.case(write_target(tmp_path, bug), plan))
    assert (result.verdict, contract in result.broken) == ("failed", True), result.message
