import json
from pathlib import Path

from reconverge.clusters.choice import ClusterChoice
from reconverge.explore import jobs, output, state
from reconverge.explore.engine import TrialOfPlan
from reconverge.explore.findings import Progress
from reconverge.explore.jobs import JobResult
from reconverge.explore.ledger import Ledger, LedgerEntry
from reconverge.explore.plans.derived_plan import ONCE, fault
from reconverge.explore.search_writer import SearchWriter
from reconverge.reports.results.summary import Summary

import support
from searches import plan_of

CASE = support.case()
PAIRS = [plan_of(fault("error", {"nth": n}, ONCE, status=500), kind="pair") for n in (1, 2, 3)]


def save(folder, states, trials=(), earlier=None):
    ledger = Ledger()
    ledger.add(LedgerEntry(plan, CASE) for plan in PAIRS)
    for entry, its_state in zip(ledger.entries, states, strict=False):
        entry.state = its_state
    given = folder, [CASE], ClusterChoice(), Progress(trials=list(trials)), ledger, 0
    return SearchWriter(*given, earlier, Summary.begun(), "new").save()


def test_a_later_search_gets_the_plans_that_were_troubled_or_in_flight(tmp_path):
    sound, troubled, in_flight = PAIRS
    lost = jobs.lost(CASE, "its worker died.")
    trials = [TrialOfPlan(sound, CASE, JobResult(lost.result)), TrialOfPlan(troubled, CASE, lost)]
    saved = save(tmp_path, ["alone", "proved nothing", "running"], trials)
    assert (saved.done, saved.due) == ([sound.key], [troubled, in_flight])


def test_on_other_code_no_pass_counts_and_a_finding_is_still_due(tmp_path):
    found = {"done": ["a"], "due": PAIRS[:1], "awaiting_replay": [PAIRS[0].text]}
    old = save(tmp_path, []).model_copy(update=found)
    saved = save(tmp_path, [], earlier=old.without_its_passes())
    assert (saved.code, saved.done, saved.done_earlier) == ("new", [], 0)
    assert saved.awaiting_replay == [PAIRS[0].text]


def test_only_plans_that_ran_count_towards_the_exit_code(tmp_path):
    assert any(save(tmp_path, ["proved nothing"] * 3).doubts())
    assert not any(save(tmp_path, ["shared"]).doubts())


def test_what_an_earlier_format_took_to_be_implied_was_not_run(tmp_path):
    old = save(tmp_path, []).model_dump(mode="json") | {"format": 1}
    old["coverage"] = {"refuse": {"tried": 2, "implied": 90, "not_reached": 8}}
    (tmp_path / state.FILE).write_text(json.dumps(old))
    read = state.read(tmp_path)
    assert (read.ran, read.not_reached, read.code) == (2, 98, "")


def test_the_last_lines_count_the_failures_that_are_no_findings(tmp_path):
    slow = state.Finding.model_construct(
        **dict.fromkeys(("contract", "faults", "heals", "folder", "again"), "x"),
        replays=(2, 2),
        shrunk=True,
        other_plans=[],
    )
    saved = save(tmp_path, []).model_copy(update={"not_counted": [slow], "unconfirmed": ["y"]})
    assert "0 findings, 1 not counted, 1 not confirmed in" in "".join(output.lines(saved, Path()))
