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
