"""What blocks a pull request, and what is said to be mended."""

import datetime
import json

import pytest

from reconverge.judge.known_bugs import KnownBug
from reconverge.judge.verdict import judge
from reconverge.reports import github, sarif
from reconverge.reports.gate.decision import decide
from reconverge.reports.gate.policy import Policy
from reconverge.reports.results.result import Result
from reconverge.reports.results.summary import Summary

from support import Story

STUCK = ("converges", {"resource": "widgets", "name": "one", "reason": "Stuck"})
TWICE = ("no-duplicates", {"resource": "configmaps", "name": "one-x7k2p"})


def trial(plan, *violations, verdict=None, aim="create configmaps", **keys):
    contracts = [
        {"name": name, "outcome": "broken", "violations": [{"sentence": "", **fields}]}
        for name, fields in violations
    ]
    said = {"verdict": verdict or ("failed" if violations else "passed"), "contracts": contracts}
    names = {"target": "t", "version": "1", "cluster": "", "workload": "w", "fault": plan}
    figures = {"hits": 1, "seconds": 1, "recovery_seconds": None, "families": []}
    broken = [name for name, _ in violations]
    return Result(**names | figures | said | keys, broken=broken, faulted=[aim])


def known(plan, violation):
    bug = [{"title": "old", "link": ""}]
    name, fields = violation
    return trial(plan, (name, fields | {"known_bug": True}), verdict="known-bug", known_bugs=bug)


def run(*results, **keys):
    return Summary(format=1, results=list(results), **keys)


def gate(base, ours):
    return decide(run(*ours), base and run(*base), Policy(), datetime.date.min, only_new=True)


@pytest.mark.parametrize(
    ("base", "ours"),
    [
        ([trial("p", STUCK)], [trial("p", STUCK)]),
        ([trial("p", TWICE)], [trial("p", (TWICE[0], TWICE[1] | {"name": "one-bcdfg"}))]),
        ([trial("p", STUCK, TWICE)], [trial("p", STUCK)]),
        ([trial("p", STUCK)], [trial("q", STUCK)]),
        ([trial("p", STUCK)], [known("p", STUCK)]),
        ([trial("p", STUCK)], [trial("p", STUCK, version="candidate")]),
        ([trial("p"), trial("q", verdict="inconclusive")], [trial("q", verdict="inconclusive")]),
        ([trial("p"), trial("q")], [trial("p")]),
    ],
    ids=[
        *("the same", "another generated name", "less", "a plan that the base did not reach"),
        *("accepted", "a candidate", "inconclusive in both", "fewer plans"),
    ],
)
def test_what_the_base_has_too_does_not_block(base, ours):
    assert gate(base, [trial("other"), *ours]).refusals == []


@pytest.mark.parametrize(
    ("base", "ours"),
    [
        ([trial("p")], [trial("p", STUCK)]),
        ([trial("p", STUCK)], [trial("p", STUCK, TWICE)]),
        ([trial("p", STUCK)], [trial("p", (STUCK[0], STUCK[1] | {"reason": "Other"}))]),
        ([trial("p", STUCK)], [trial("p", (STUCK[0], STUCK[1] | {"name": "two"}))]),
        ([trial("p", STUCK), trial("q")], [trial("q", STUCK)]),
        ([trial("p", STUCK)], [trial("q", STUCK, aim="create secrets")]),
        ([trial("p", STUCK)], [trial("p", STUCK, workload="other")]),
        ([trial("p", verdict="inconclusive")], [trial("p", STUCK)]),
        ([trial("p", STUCK)], [trial("p", verdict="inconclusive")]),
        ([trial("p")], [known("p", STUCK)]),
        ([trial("p", verdict="failed")], [trial("p", verdict="failed")]),
        (None, [trial("p", STUCK)]),
    ],
    ids=[
        *("new", "a second bug under one plan", "another reason", "another object"),
        *("a plan that passed", "another request", "another workload", "unproved in the base"),
        *("unproved now", "a new bug that is accepted at once", "no details", "no base"),
    ],
)
def test_an_old_failure_hides_no_new_one(base, ours):
    assert len(gate(base, ours).refusals) == 1


def test_without_the_flag_an_old_failure_is_refused():
    both = run(trial("p", STUCK))
    assert decide(both, both, Policy(), datetime.date.min).refusals


def test_it_says_what_is_mended_and_what_was_not_tried():
    base = [trial("p", STUCK), known("q", TWICE), trial("r", STUCK), trial("s", STUCK)]
    stale = trial("q", verdict="failed", missing_bug="old")
    decision = gate(base, [trial("p"), stale, trial("s", verdict="inconclusive")])
    assert [line.partition(":")[0] for line in decision.mended] == [
        "t 1, w under p",
        "t 1, w under q",
        '"old" no longer shows. Remove it from known-bugs.yaml.',
    ]
    assert sum(note.startswith("Not tried again") for note in decision.notes) == 2
    assert [line.partition(":")[0] for line in decision.refusals] == ["inconclusive"]


def test_it_says_when_there_is_no_base():
    assert "no run of the base" in " ".join(gate(None, [trial("p")]).notes)


def test_only_what_is_new_is_an_error_and_each_sits_on_a_line(monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    old = trial("p", STUCK, message="old", target_file="op/target.yaml")
    new = trial("q", TWICE, message="new [x](y)", source_line="a b.go:7")
    ours, base = run(old, new, known("r", (STUCK[0], {"name": "z"}))), run(old)
    error, notice = github.annotations(ours, base)
    assert error.startswith("::error")
    assert "file=a b.go,line=7::new" in error
    assert "file=op/target.yaml,line=1::old" in notice.partition("::notice")[2]

    results = json.loads(sarif.of(ours, base))["runs"][0]["results"]
    assert [(r["ruleId"], r["baselineState"], r["level"]) for r in results] == [
        ("converges", "unchanged", "error"),
        ("no-duplicates", "new", "error"),
        ("converges", "new", "note"),
    ]
    assert results[1]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%20b.go"},
        "region": {"startLine": 7},
    }
    assert results[1]["message"]["text"].endswith("new \\[x\\](y)")
    assert results[2]["suppressions"][0]["justification"] == "old"


def test_a_known_bug_that_is_gone_does_not_cover_a_new_one_in_its_own_trial():
    keys = {"versions": "1", "contracts": "quiesces", "workload": "w", "plan": "p"}
    bugs = [KnownBug(title="old", **keys)]
    story = Story(converges={}).fault([1], 2).widget(1, False).wait(0, 40, "expired")
    judged = judge(story.until(41), [], bugs)
    assert (judged.verdict, bool(judged.unexplained), judged.missing_bug) == ("failed", True, "")
    ours = trial("p", STUCK, missing_bug=judged.missing_bug)
    assert len(gate([known("p", TWICE)], [ours]).refusals) == 1
