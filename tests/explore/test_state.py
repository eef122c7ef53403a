from reconverge.clusters.choice import ClusterChoice
from reconverge.explore import jobs
from reconverge.explore.derived_plans import ONCE, DerivedPlan, fault
from reconverge.explore.findings import Progress, TrialOfPlan
from reconverge.explore.jobs import Outcome
from reconverge.explore.plan_queue import PlanQueue
from reconverge.explore.search_writer import SearchWriter
from reconverge.results.summary import Summary

import support


def test_a_later_search_gets_the_plans_that_were_troubled_or_in_flight(tmp_path):
    pairs = [
        DerivedPlan("create", "pair", (fault("error", {"nth": n}, ONCE, status=500),))
        for n in (1, 2, 3)
    ]
    sound, troubled, in_flight = pairs
    queue = PlanQueue(0)
    queue.add(pairs)
    assert len(list(iter(queue.order.take, []))) == 3
    lost = jobs.lost(support.case(), "its worker died.")
    trials = [TrialOfPlan(sound, Outcome(lost.result)), TrialOfPlan(troubled, lost)]
    progress = Progress(trials=trials, swept={t.derived.key: t.derived for t in trials})
    cases = [support.case()]
    saved = SearchWriter(
        tmp_path, cases, ClusterChoice(), progress, queue, 0, None, Summary.begun(), ""
    ).save()
    assert (saved.done, saved.due) == ([sound.key], [troubled, in_flight])


def test_on_other_code_no_pass_counts_and_a_finding_is_still_due(tmp_path):
    plan = DerivedPlan("create", "error", (fault("error", {"nth": 1}, ONCE, status=500),))

    def save(earlier):
        queue = PlanQueue(0)
        queue.add([plan])
        given = tmp_path, [support.case()], ClusterChoice(), Progress(), queue, 0
        return SearchWriter(*given, earlier, Summary.begun(), "new").save()

    found = {"done": ["a"], "due": [plan], "awaiting_replay": [plan.text]}
    old = save(None).model_copy(update=found)
    saved = save(old.without_its_passes())
    assert (saved.code, saved.done, saved.done_earlier) == ("new", [], 0)
    assert saved.awaiting_replay == [plan.text]
