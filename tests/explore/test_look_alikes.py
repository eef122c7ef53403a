import asyncio

import pytest

from reconverge.explore.derived_plans import ONCE, DerivedPlan, fault
from reconverge.explore.findings import SuspectedBug
from reconverge.explore.healing import Healing
from reconverge.explore.look_alikes import LookAlikes
from reconverge.explore.symptoms import Symptom

STUCK = Symptom("converges", "Stuck.", "", frozenset(), 30)
TWINS = Symptom("no-duplicates", "Twins.", "", frozenset())
FOUND = {"confirmed": (1, 1.0), "healing": Healing("never")}
SLOW = {"confirmed": (1, 1.0), "healing": Healing("by itself", 60)}


def suspect(inject, resource, *shown):
    derived = DerivedPlan("w", "k", (fault(inject, {"resource": resource}, ONCE),))
    return SuspectedBug(derived, shown[0], list(shown))


@pytest.mark.parametrize(
    ("first_ends", "second", "turn"),
    [
        (FOUND, suspect("error", "pods", STUCK), "after the sweep"),
        (SLOW, suspect("error", "pods", STUCK), "after the first"),
        ({"dismissed": True}, suspect("error", "pods", STUCK), "after the first"),
        (FOUND, suspect("error", "pods", STUCK, TWINS), "at once"),
        (FOUND, suspect("crash", "pods", STUCK), "at once"),
    ],
)
def test_only_a_failure_like_a_counted_finding_waits_for_the_sweep(first_ends, second, turn):
    async def play():
        look_alikes, first = LookAlikes(), suspect("error", "jobs", STUCK)
        await look_alikes.wait_for_turn(first)
        waiting = asyncio.ensure_future(look_alikes.wait_for_turn(second))
        events = {
            "at once": lambda: None,
            "after the first": lambda: (
                vars(first).update(first_ends),
                look_alikes.note_done(first),
            ),
            "after the sweep": look_alikes.swept.set,
        }
        for name, happen in events.items():
            happen()
            await asyncio.sleep(0)
            if waiting.done():
                return name
        return "never"

    assert asyncio.run(play()) == turn


def test_those_behind_a_slow_one_go_side_by_side():
    async def play():
        look_alikes, (first, *others) = LookAlikes(), (suspect("error", r, STUCK) for r in "abc")
        await look_alikes.wait_for_turn(first)
        vars(first).update(SLOW)
        look_alikes.note_done(first)
        return await asyncio.wait_for(asyncio.gather(*map(look_alikes.wait_for_turn, others)), 5)

    assert asyncio.run(play()) == [False, False]
