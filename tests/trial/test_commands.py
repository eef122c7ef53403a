"""A project's own suite as the workload. Chainsaw and Ginkgo are in tests/verdicts."""

import sys
from pathlib import Path

import pytest

from reconverge.base.errors import BadInputError
from reconverge.history.records import UserWrite
from reconverge.targets import target as targets

import support

SUITE = """
import subprocess

def kubectl(*words):
    return subprocess.check_output(["kubectl", *words], text=True)

def test_ready():
    spare = kubectl("create", "--filename=spare.yaml", "--output=name").strip()
    kubectl("apply", "--filename=widget.yaml")
    kubectl("wait", "widgets/one", "--for=condition=Ready", "--timeout=3s")
"""


@pytest.fixture(autouse=True)
def _pytest_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")


def with_suite(folder, **keys):
    support.widgets(folder, workloads={"own": [{"suite": "e2e", "runner": "pytest"}]}, **keys)
    (folder / "e2e/test_ready.py").write_text(SUITE)
    (folder / "spare.yaml").write_text(
        "{apiVersion: v1, kind: Namespace, metadata: {generateName: s-}}"
    )
    return folder


def test_its_writes_are_recorded_and_meet_no_fault(runner, tmp_path):
    fault = {"inject": "error", "status": 500, "match": {"verb": "write"}, "end": {"count": 2}}
    result = runner.run(support.case(with_suite(tmp_path), fault))
    assert (result.verdict, result.hits) == ("passed", 2), result.message
    written = support.saved(runner, result).of(UserWrite)
    assert [write.resource for write in written] == ["namespaces", "widgets.example.test"]
    assert (
        "the user: create widgets/one"
        in (runner.folder / result.folder / "timeline.txt").read_text()
    )
    assert not runner._shared.cluster.observer.get("namespaces", written[0].name)


def test_one_that_fails_only_under_a_fault_is_a_failure(runner, tmp_path):
    result = runner.run(support.case(with_suite(tmp_path, defect="gives-up"), "write-throttled"))
    assert (result.verdict, result.broken[0]) == ("failed", "converges"), result.message
    assert "It failed: e2e/test_ready.py::test_ready" in result.message


def test_one_that_fails_with_no_fault_is_inconclusive(runner, tmp_path):
    (with_suite(tmp_path) / "e2e/test_ready.py").write_text("def test(): assert False")
    result = runner.run(support.case(tmp_path, "write-throttled"))
    assert (result.verdict, "the baseline failed" in result.message) == ("inconclusive", True)


def test_a_folder_that_is_not_there_is_named(tmp_path):
    support.widgets(tmp_path, workloads={"own": [{"suite": "gone", "runner": "pytest"}]})
    with pytest.raises(BadInputError, match=r"own\[0\]\.suite: .*gone does not exist"):
        targets.load(tmp_path)
