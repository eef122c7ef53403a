from reconverge.explore.plans.baseline_behaviour import BaselineBehaviour

from searches import baseline


def test_baselines_that_differ_too_much_are_refused():
    assert BaselineBehaviour([baseline(), baseline(children=2)], {}).unsteadiness() is None
    assert (
        "between 1 and 4 objects"
        in BaselineBehaviour([baseline(), baseline(children=4)], {}).unsteadiness()
    )
