"""What a plain `check` counts, with a pool that runs no trial."""

import asyncio
import dataclasses

import pytest

from reconverge.base.errors import HarnessError
from reconverge.explore import check, jobs
from reconverge.explore.engine import Engine
from reconverge.explore.plans.baseline_behaviour import BaselineBehaviour
from reconverge.reports.results.summary import Summary

import support
from stories import Run

CASE = support.case(by_name=False)


class Pool:
    """Each plan passes, but for those whose name starts with `never_fires`."""

    busy = baselines = 1

    def __init__(self, never_fires="?"):
        self.never_fires = never_fires

    def keep_going(self):
        pass

    async def run(self, choose, lane):
        await asyncio.sleep(0.01)
        if not (job := choose()):
            return None
        outcome = dataclasses.replace(jobs.lost(job.case, ""), troubled=False, all_held=True)
        if job.case.plan.name.startswith(self.never_fires):
            return dataclasses.replace(outcome, unfired=[0])
        outcome.result.verdict = "passed"
        return outcome


@pytest.fixture
def run(tmp_path, monkeypatch):
    def checked(pool, budget=None, error=None):
        async def learn(*_):
            if error:
                raise error
            return BaselineBehaviour([Run().set_up().ready().end()], {})

        monkeypatch.setattr(Engine, "learn", learn)
        summary, cases = Summary.begun(), [CASE, support.case(what="sigterm", by_name=False)]
        asyncio.run(check.Check(tmp_path, pool, summary, cases, repeat=1).run([CASE], budget))
        return summary

    return checked


def test_a_derived_plan_that_never_fired_is_listed_and_has_not_passed(run):
    summary = run(Pool(never_fires="crash-"))
    assert {entry.fault.partition("-")[0] for entry in summary.left_out} == {"crash"}
    assert not [result for result in summary.results if result.fault.startswith("crash-")]
    assert summary.exit_code == 0


def test_a_plan_of_the_catalogue_that_never_fired_is_inconclusive(run):
    assert run(Pool(never_fires="sigterm")).exit_code == 3


def test_only_a_budget_that_was_given_ends_the_catalogue(run, monkeypatch):
    monkeypatch.setattr(check, "DEFAULT_BUDGET", 0)
    assert {result.fault for result in run(Pool()).results} == {"none", "sigterm"}
    given = run(Pool(), budget=0)
    assert (given.results, given.exit_code) == ([], 3)


def test_a_run_whose_plans_could_not_be_derived_is_no_pass(run):
    assert run(Pool(), error=HarnessError("its worker died.")).exit_code == 3
