from pathlib import Path

import pytest

from reconverge.history import records as r
from reconverge.history import timeline
from reconverge.judge.contracts.outcome import ContractViolation, ObjectRef
from reconverge.judge.verdict import judge
from reconverge.reports import github, instrumented, source_line
from reconverge.reports.results import result as results
from reconverge.reports.results.summary import Summary

from stories import Run, stuck_run

LATE = ContractViolation("converges", "", deadline=(0, 30))
SECRET = ObjectRef("secrets", "trial-0", "one-login")
HERE = ("pkg/secret.go:12", "pkg/reconcile.go:40")
NEVER_RETRIED = "the error of the create at pkg/secret.go:12 was never retried (secrets/one-login)"


def sentence(run, violation=LATE):
    line = source_line.of(run.end(), [violation])
    return line and line.sentence


def test_a_refused_write_that_is_not_made_again_is_named():
    assert sentence(Run().fail(sites=HERE)) == NEVER_RETRIED


def test_a_write_that_is_made_again_is_only_said_to_have_been_hit():
    run = Run().fail(sites=HERE).ask("create", "secrets", "one-login", sites=("other.go:1",))
    assert sentence(run) == "a fault hit the create at pkg/secret.go:12 (secrets/one-login)"


def test_a_write_that_a_later_step_sets_off_is_no_retry():
    run = stuck_run(Run().fail(sites=HERE)).ask("create", "secrets", "one-login", sites=HERE)
    assert sentence(run) == NEVER_RETRIED


@pytest.mark.parametrize(("status", "stored"), [(0, 201), (409, 409)])
def test_a_create_whose_object_is_there_needed_no_retry(status, stored):
    run = Run().fail(sites=HERE)
    reply = next(record for record in run.story.records if isinstance(record, r.Reply))
    reply.status, reply.stored = status, stored
    assert sentence(run).startswith("a fault hit")


def test_a_break_at_one_moment_names_the_write_that_brought_it():
    run = Run().fail(sites=HERE).ask("update", "secrets", "one-login", sites=("bad.go:3",))
    broken = ContractViolation("keeps-data", "", SECRET, time=run.now)
    run.ask("update", "secrets", "one-login", sites=("later.go:4",))
    assert sentence(run, broken) == "the update at bad.go:3 wrote secrets/one-login"


def test_with_no_fault_on_a_write_the_objects_last_write_is_named():
    run = Run().ask("create", "secrets", "one-login", sites=HERE)
    gone = ContractViolation("restores", "", SECRET, deadline=(0, 30))
    assert sentence(run, gone).startswith("the last write of secrets/one-login was the create at")


@pytest.mark.parametrize("sites", [None, ()])
def test_nothing_is_said_where_no_line_is_known(sites):
    assert sentence(Run().fail(sites=sites)) is None


def test_the_targets_own_http_helper_is_passed_over():
    run = Run().ask("list", "secrets", sites=("http.go:7", "cache.go:3"))
    assert sentence(run.fail(sites=("http.go:7", *HERE))) == NEVER_RETRIED


def test_a_line_that_sends_several_verbs_is_named_if_all_its_callers_do_too():
    run = Run().ask("get", "secrets", "one-login", sites=HERE)
    assert sentence(run.fail(sites=HERE)) == NEVER_RETRIED


def result_of(sites, source):
    history = stuck_run(Run().fail(sites=sites)).end()
    history.header.source = source
    return history, results.of(history, [], judge(history, [], []), folder=Path("t"), again="")


@pytest.mark.parametrize(
    ("source", "place"),
    [
        (".", ",file=pkg/secret.go,line=12::"),
        ("a,b", ",file=a%2Cb/pkg/secret.go,line=12::"),
        ("", "under p::"),
    ],
)
def test_the_message_the_timeline_and_the_annotation_have_the_line(monkeypatch, source, place):
    history, result = result_of(HERE, source)
    assert f"  source       {NEVER_RETRIED}\n  called from  pkg/reconcile.go:40" in result.message
    assert "(pkg/secret.go:12)" in timeline.render(history)
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    [annotation] = github.annotations(Summary(format=1, results=[result]))
    assert place in annotation


@pytest.mark.parametrize(("sites", "said"), [((), "instrumented to"), (None, "not instrumented")])
def test_a_run_says_whether_its_target_was_instrumented(sites, said):
    [line] = instrumented.lines([result_of(sites, "")[1]], [])
    assert line.startswith(said)


@pytest.mark.parametrize(
    ("ran", "said"),
    [
        ([False, False], "no error branch ran after the call at pkg/secret.go:12"),
        (
            [True, False],
            "the error was last handled after the call at pkg/secret.go:12, "
            "and no error branch ran after the call at pkg/reconcile.go:40",
        ),
        ([True, True], "the error was last handled after the call at pkg/reconcile.go:40"),
        ([], ""),
    ],
)
def test_the_branches_that_ran_tell_where_an_error_was_lost(ran, said):
    run = Run().fail(sites=HERE)
    run.after.append(r.ErrorBranches(ran=dict(zip(HERE, ran, strict=False))))
    assert source_line.of(run.end(), [LATE]).lost == said


def test_of_the_writes_that_a_fault_hit_a_status_comes_last():
    run = Run().fail(sites=HERE).ask("create", "secrets", "one-login")
    run.ask("update", "pods", "a", subresource="status", sites=("status.go:1",))
    run.add(r.Hit(fault="f", id=run.story.records[-1].id))
    assert sentence(run).startswith("a fault hit the create at pkg/secret.go:12")
