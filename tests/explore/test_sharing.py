import pytest

from reconverge.explore import sharing
from reconverge.history import records as r

import support


def history(writes):
    """Each letter is a write of that object. A capital one is refused by a fault of its own."""
    story = support.Story().add(*(r.Armed(fault=n, family="errors", text="") for n in "AB"))
    for moment, letter in enumerate(writes, 1):
        story.write(moment, status=500 if letter.isupper() else 200, name=letter.lower())
        if letter.isupper():
            story.add(r.Hit(t=moment, fault=letter, id=story.records[-1].id))
    return story.until(20)


@pytest.mark.parametrize(
    ("writes", "passed"),
    [
        ("AaBb", [True, True]),
        ("Aa", [True, False]),
        ("AaB", [True, False]),
        # It went on after the first refusal. Only the retry for the second made up for that.
        ("ABab", [False, False]),
        # The retry that was due for the first refusal may have made up for the second.
        ("ABba", [False, False]),
    ],
)
def test_a_shared_trial_passes_only_a_refusal_that_no_other_fault_can_hide(writes, passed):
    assert list(sharing.recovered_alone(history(writes))) == passed


@pytest.mark.parametrize(("site", "passed"), [("a.go:1", True), ("b.go:2", False)])
def test_a_refused_read_must_be_sent_again_by_the_same_code(site, passed):
    story = support.Story().add(r.Armed(fault="A", family="errors", text=""))
    story.write(1, "get", 500, sites=("a.go:1",))
    story.add(r.Hit(t=1, fault="A", id=story.records[-1].id)).write(2, "get", sites=(site,))
    assert list(sharing.recovered_alone(story.until(20))) == [passed]
