"""The draft of a bug report, and its steps for kubectl."""

import re

import pytest

from reconverge.reports import bug_report
from reconverge.reports.results.result import Result

import support

LOST = {"inject": "lost-reply", "match": {"verb": "create"}, "end": {"count": 1}}


@pytest.mark.parametrize(
    ("message", "title"),
    [
        (
            "same-end-state: they differ.\n  differs      pods/a is gone\n  faults  x",
            "pods/a is gone",
        ),
        ("same-end-state: they differ.\n  faults       x", "they differ."),
    ],
)
def test_a_draft_is_headed_by_the_first_difference_if_there_is_one(message, title):
    assert bug_report._title(Result.model_construct(message=message)) == title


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
