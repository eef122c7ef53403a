from reconverge.explore.plans.baseline_behaviour import BaselineBehaviour
from reconverge.explore.plans.derived_plan import ONCE, fault
from reconverge.explore.plans.pairs import Recoveries

import support
from searches import baseline, plan_of, report

FIRST = plan_of(fault("error", {}, ONCE, status=500))
HISTORY = report(report(support.Story().fault([0.2], 0.4), 0.5, "NoImage"), 1, "Working").until(5)


def recoveries():
    return Recoveries(BaselineBehaviour([baseline()], {}))


def test_a_fault_can_be_added_to_a_pair():
    derived = FIRST
    for _ in range(3):
        derived = next(recoveries().after(derived, HISTORY))
    assert [fault.start.after for fault in derived.plan.faults[1:]] == ["first", "second", "third"]


def test_the_write_that_takes_back_a_report_of_trouble_is_aimed_at_first():
    deriving = recoveries()
    best = min(deriving.after(FIRST, HISTORY), key=lambda derived: derived.rank)
    assert best.faults[1]["match"]["body"].endswith(".reason}=Working")
    assert best.plan.faults[1].start.after == best.plan.faults[0].name
    assert list(deriving.after(FIRST, HISTORY)) == []
