"""Examples for the contracts on a store's data, and for `pods-answer`."""

from reconverge.history import records as r
from reconverge.history.data_records import (
    DataRead,
    DataWrite,
    RoleCheck,
    UnansweredDial,
    spans_of,
)

from examples.common import BROKEN, HELD, SKIPPED, UNKNOWN, Example
from stories import WIDGETS, obj
from support import Story

REFUSED = "It exited with 1: refused"


class Used:
    """A store that is written each second, from 1 to 9 s. A fault lasts from 5 to 10 s."""

    def __init__(self, *, fault=True):
        self.story = Story().fault([5], 10) if fault else Story()
        self.writes(*range(1, 10))

    def writes(self, *seconds, message=""):
        self.story.add(*(DataWrite(t=s + 0.5, began=s, value=s, message=message) for s in seconds))
        return self

    def reads(self, second, values=(), message=""):
        read = DataRead(t=second + 0.25, began=second, spans=spans_of(values), message=message)
        self.story.add(read)
        return self

    def primaries(self, *rounds, since=6):
        for second, names in enumerate(rounds, since):
            check = RoleCheck(t=second + 0.5, began=second, members=[*"ab"], primaries=[*names])
            self.story.add(check)
        return self

    def deleted(self, *, made_again=True, owner="one", finalizers=()):
        """At 9.6 s the user deletes the Widget, and a pod goes."""
        story, one = self.story, (WIDGETS, "trial-0", "one")
        widget, pod = obj("one", meta={"finalizers": [*finalizers]}), obj("a", owner=owner)
        story.change(0, widget, "ADDED").change(0, pod, "ADDED", "pods")
        story.add(r.Step(t=9.6, number=1, action="delete", text="", objects=[one]))
        story.change(9.7, widget, "DELETED").change(9.8, pod, "DELETED", "pods")
        if made_again:
            story.change(9.9, obj("one", "another uid"), "ADDED")
        return self

    def until(self, end):
        return self.story.until(end, rest=10)


def with_a_read(values, used=None):
    return (used or Used()).writes(11, 13).reads(14, values).until(30)


ALL, WITH_A_GAP = [*range(1, 12)], [1, 2, 3, 4, 5, 8, 11]
KEEPS_WRITES = {
    "all but the very last write is read": Example(HELD, with_a_read(ALL)),
    "some are gone": Example(BROKEN, with_a_read(WITH_A_GAP)),
    "they are gone with no fault": Example(BROKEN, with_a_read(WITH_A_GAP, Used(fault=False))),
    "a write that failed is gone": Example(
        HELD, with_a_read(ALL, Used().writes(10.25, message=REFUSED))
    ),
    "they come back": Example(HELD, with_a_read(ALL, Used().reads(13.75, WITH_A_GAP))),
    "they go after a read": Example(BROKEN, with_a_read(WITH_A_GAP, Used().reads(13.75, ALL))),
    "they may yet come back": Example(UNKNOWN, Used().writes(11).reads(14, [1]).until(15)),
    "only an early read is whole": Example(
        BROKEN, Used().writes(11).reads(12, ALL).reads(14, message=REFUSED).until(30)
    ),
    "no more writes are taken": Example(UNKNOWN, Used().reads(14, ALL).until(30)),
    "the user has made the store anew": Example(HELD, with_a_read([11], Used().deleted())),
    "the new store loses a write": Example(BROKEN, with_a_read([], Used().deleted())),
    "the user has deleted something else": Example(
        BROKEN, with_a_read([11], Used().deleted(owner=None))
    ),
    "the user has left the pods be": Example(
        BROKEN, with_a_read([11], Used().deleted(finalizers=["orphan"]))
    ),
    "the store is deleted for good": Example(SKIPPED, Used().deleted(made_again=False).until(30)),
}
TAKES_WRITES = {
    "it takes one in time": Example(HELD, Used().writes(11, message=REFUSED).writes(60).until(61)),
    "it takes none": Example(BROKEN, Used().writes(11, 70, message=REFUSED).until(80)),
    "it may yet": Example(UNKNOWN, Used().writes(11, message=REFUSED).until(30)),
    "it stops again": Example(
        BROKEN, Used().writes(11).writes(12, 13, 70, message=REFUSED).until(80)
    ),
    "only the last fails": Example(HELD, Used().writes(11).writes(12, message=REFUSED).until(80)),
}
ONE_PRIMARY = {
    "one follows the other": Example(HELD, Used().primaries("a", "", "b").until(15)),
    "one round meets both": Example(HELD, Used().primaries("a", "ab", "b", "ab").until(15)),
    "two rounds do": Example(BROKEN, Used().primaries("a", "ab", "ab", "b").until(15)),
    "that is tolerated": Example(HELD, Used().primaries("ab", "ab").until(15), {"tolerates": 2}),
    "it lasts longer": Example(BROKEN, Used().primaries(*["ab"] * 4).until(15), {"tolerates": 2}),
    "it is before the first write": Example(
        HELD, Used().primaries("ab", "ab", "a", since=0).until(15)
    ),
    "the command never succeeds": Example(UNKNOWN, Used().primaries("", "").until(15)),
}


def simulated(*records):
    story = Story().add(*records)
    story.records[0].cluster = r.SIMULATED
    return story.until(5, rest=2)


DIALS = simulated(UnansweredDial(t=1, callee="pods/db-0:6379"))
EXEC = r.Request(t=1, id=1, verb="create", resource="pods", name="db-0", subresource="exec")
PODS_ANSWER = {
    "it leaves its pods be": Example(HELD, simulated(), {}, []),
    "it dials one": Example(UNKNOWN, DIALS, {}, []),
    "it uses exec": Example(UNKNOWN, simulated(EXEC), {}, []),
    "it dials only in a baseline": Example(UNKNOWN, simulated(), {}, [DIALS]),
}
EXAMPLES = {
    "keeps-writes": KEEPS_WRITES,
    "takes-writes": TAKES_WRITES,
    "one-primary": ONE_PRIMARY,
    "pods-answer": PODS_ANSWER,
}
