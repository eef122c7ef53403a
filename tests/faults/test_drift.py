from reconverge.history import records as r
from reconverge.reports import gaps
from reconverge.reports.results.summary import Summary

import support
from support import recovered


def test_a_deleted_child_is_replaced_and_is_no_duplicate(runner):
    assert len(recovered(runner, "child-deleted").created("configmaps")) == 2


def test_an_edited_child_is_put_right(runner):
    history = recovered(
        runner, {"inject": "edit", "of": "configmaps", "with": {"data": {"size": "9"}}}
    )
    sizes = [
        c.object["data"]["size"]
        for c in history.of(r.Change)
        if c.identity[::2] == ("configmaps", "one")
    ]
    assert sizes == ["1", "9", "1"]


def test_what_a_restart_does_not_restore_either_is_listed_and_is_no_failure(runner, tmp_path):
    tamper = {"inject": "tamper", "quiet": 0.3, "object": "configmaps/o*"}
    result = runner.run(
        support.case(support.widgets(tmp_path, defect="forgets", recreates=[]), tamper)
    )
    assert (result.verdict, result.hits) == ("passed", 1), result.message
    assert "SIGKILL" in [event.event for event in support.saved(runner, result).of(r.Lifecycle)]
    listed = list(gaps.of(Summary(format=1, results=[result])))
    assert "never restored: widgets, create: configmaps/o* deleted" in listed


def test_what_is_declared_under_recreates_must_be_restored_even_so(runner, tmp_path):
    promise = {"name": "recreates", "of": "configmaps", "within": "1s"}
    support.widgets(tmp_path, defect="forgets", recreates=[], more_contracts=[promise])
    result = runner.run(
        support.case(tmp_path, {"inject": "tamper", "quiet": 0.3, "object": "configmaps/one"})
    )
    assert (result.verdict, result.broken) == ("failed", ["recreates"]), result.message


def test_an_edit_that_the_server_refuses_is_no_hit(runner):
    tamper = {
        "inject": "tamper",
        "quiet": 0.3,
        "object": "configmaps/one",
        "with": {"data": {"no key": ""}},
    }
    result = runner.run(support.case(what=tamper))
    assert (result.verdict, result.hits) == ("inconclusive", 0)
