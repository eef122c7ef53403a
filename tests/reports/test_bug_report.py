"""The draft of a bug report, and its steps for kubectl."""

import re

import pytest

from reconverge.judge.contracts.outcome import ContractViolation, ObjectRef
from reconverge.judge.verdict import Judgement
from reconverge.reports import bug_report
from reconverge.reports.results.result import Result

import support

LOST = {"inject": "lost-reply", "match": {"verb": "create"}, "end": {"count": 1}}


@pytest.mark.parametrize(
    ("contract", "facts", "title"),
    [
        ("same-end-state", ("", "1", "none"), "pods/a is missing in the end"),
        ("same-end-state", ("", "0", "a"), "Left behind: pods a"),
        (
            "same-end-state",
            ("", "1", "a, b"),
            "It ends with the pods a, b, where there should be 1",
        ),
        ("same-end-state", (".x", "1", "2"), "pods/a ends with .x as 2, and not as 1"),
        ("converges", ("", "Ready", ""), "it broke."),
    ],
)
def test_a_draft_is_headed_by_the_first_difference_if_there_is_one(contract, facts, title):
    violation = ContractViolation(contract, "", ObjectRef("pods", "n", "a"), *facts)
    result = Result.model_construct(message=f"{contract}: it broke.\n  faults       x")
    assert bug_report._title(result, Judgement("failed", unexplained=(violation,))) == title


def test_another_ending_takes_the_place_of_the_first():
    draft = bug_report.with_ending(bug_report.with_ending("# Title", "one"), "two", "A remark.")
    assert ("one" in draft, draft.count("## "), "A remark." in draft) == (False, 1, True)


def draft_of(runner, folder, fault, **keys):
    result = runner.run(support.case(support.widgets(folder, **keys), fault))
    assert result.verdict == "failed", result.message
    draft = (runner.folder / result.folder / bug_report.FILE).read_text()
    return draft, re.search(r"```sh\n(.*?)```", draft, re.DOTALL)[1]


@pytest.mark.slow
def test_the_steps_of_a_draft_show_the_bug_with_kubectl_alone(runner, tmp_path):
    refusal = {"inject": "error", "status": 403, "end": {"count": 1}}
    refusal["match"] = {"verb": "create", "resource": "configmaps"}
    keys = {"timeout": 2, "run": {"command": ["widgets"], "manifests": "deployment.yaml"}}

    def with_defect(name):
        return keys | {"run": keys["run"] | {"command": ["widgets", f"-defect={name}"]}}

    draft, script = draft_of(runner, tmp_path / "found", refusal, **with_defect("gives-up"))
    for fact in ("on Kubernetes 1.", "size: 1", "create configmaps/one, from main.go:"):
        assert fact in draft
    assert re.search(r"403.*\n[\s\S]*reconciling one failed[\s\S]*\n> +\d+ .*POST", draft), draft
    assert "to allow it" not in draft

    def outcome(defect):
        steps = [{"run": ["sh", "-ec", script], "timeout": 60}]
        folder = tmp_path / (defect or "sound")
        support.widgets(folder, **with_defect(defect), workloads={"create": steps})
        return runner.run(support.case(folder, "none"))

    assert "timed out waiting for the condition" in outcome("gives-up").message
    assert outcome("").verdict == "passed"


def test_a_draft_says_where_kubectl_cannot_do_the_fault(runner, tmp_path):
    draft, script = draft_of(runner, tmp_path, LOST, defect="remembers")
    assert "kubectl cannot bring about" in draft
    assert "the server carried it out, and the operator got" in draft
    assert re.search(r"END\n# Here: .*\nkubectl wait", script), script


@pytest.mark.slow
def test_a_draft_makes_the_workloads_namespaces_and_shows_what_has_ended_wrong(runner, tmp_path):
    meta = {"name": "{namespace}-b", "labels": {"team": "web"}}
    steps = [
        {"apply": {"apiVersion": "v1", "kind": "Namespace", "metadata": meta}},
        {"apply": "widget.yaml"},
        {"settle": "1s", "timeout": "2s"},
    ]
    error = {"inject": "error", "status": 500, "match": {"verb": "create"}, "end": {"count": 1}}
    draft, script = draft_of(runner, tmp_path, error, defect="gives-up", workloads={"a": steps})
    assert draft.startswith("# configmaps/one is missing in the end\n")
    assert re.search(r"kind: Namespace\n[\s\S]*team: web\n +name: default-b", script), script
    assert script.endswith("kubectl get configmaps --output=yaml  # this shows it\n")
