"""What the ledger learns from a trial that several plans shared."""

import dataclasses

import pytest

from reconverge.explore import jobs, symptoms
from reconverge.explore.engine import Engine, TrialOfPlan
from reconverge.explore.findings import Progress
from reconverge.explore.ledger import Ledger, LedgerEntry

import support
from searches import plan_of

CASE = support.case()
BROKEN = symptoms.Symptom("converges", "It was not Ready.", "", frozenset())


def shared_trial(tmp_path, **outcome):
    plans = [plan_of({"inject": "refuse", "match": {"name": name}}) for name in "abcd"]
    entries = tuple(LedgerEntry(plan, CASE, state="running") for plan in plans)
    result = dataclasses.replace(jobs.lost(CASE, ""), troubled=False, **outcome)
    tried = TrialOfPlan(plans[0], CASE, result, entries)
    Engine(tmp_path, None, Ledger(), None)._note(tried)
    return tried


@pytest.mark.parametrize("shown", [[BROKEN], []], ids=["failed", "inconclusive"])
def test_a_shared_trial_that_did_not_pass_passes_no_plan_and_is_halved(tmp_path, shown):
    tried = shared_trial(tmp_path, symptoms=shown)
    assert [(entry.state, entry.company) for entry in tried.entries] == [("waiting", 2)] * 4
    assert not Progress().is_tried_apart(tried)


def test_a_plan_whose_retry_another_fault_may_have_caused_is_run_again_alone(tmp_path):
    tried = shared_trial(tmp_path, all_held=True, recovered_alone=[True, False, True, True])
    assert [entry.state for entry in tried.entries] == ["shared", "waiting", "shared", "shared"]
    assert tried.entries[1].company == 1
    tried.entries[1].state = "alone"
    assert Progress().is_tried_apart(tried)
