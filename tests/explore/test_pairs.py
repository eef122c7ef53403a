from reconverge.explore.baseline_behaviour import BaselineBehaviour
from reconverge.explore.derived_plans import ONCE, DerivedPlan, fault
from reconverge.explore.pairs import Recoveries

import support
from searches import baseline, report


def test_a_fault_can_be_added_to_a_pair():
    story = support.Story().fault([0.2], 0.4)
    history = report(report(story, 0.5, "NoImage"), 1, "Working").until(5)
    derived = DerivedPlan("create", "refuse", (fault("error", {}, ONCE, status=500),))
    for _ in range(3):
        derived = next(Recoveries(BaselineBehaviour([baseline()])).after(derived, history))
    assert [fault.start.after for fault in derived.plan.faults[1:]] == ["first", "second", "third"]
