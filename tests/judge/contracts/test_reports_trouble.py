import pytest

from reconverge.history import records as r
from reconverge.judge.contracts.reports_trouble import ReportsTrouble

from stories import NOT_READY, ONE
from support import Story, violation


def failing(*statuses, name="child"):
    story = Story().widget(0.5, True)
    for t, status in enumerate(statuses):
        story.write(t + 1, status=status, name=name)
    return story


def gagged():
    story = failing(500, 500, 500, name="one").fault([], 4)
    return story.add(
        *(r.Hit(t=w.t, fault="f", id=w.id) for w in story.records if isinstance(w, r.Request))
    )


@pytest.mark.parametrize(
    ("story", "said"),
    [
        (failing(500, 500, 500).widget(2, False).widget(5, True), None),
        (failing(500, 200, 500, 500), None),
        (gagged(), None),
        (failing(429, 429, 429), None),
        (failing(500).write(9, status=500, name="child"), None),
        (
            failing(200, 200, 500)
            .write(3.5, status=500, name="child")
            .write(4, status=500, name="child"),
            None,
        ),
        (failing(400, 400, 400, name="one"), "was never Ready=False"),
        (failing(500, 500, 500), "was never Ready=False, though a write kept failing for 2.0 s"),
        (failing(500, 500, 500).widget(2, False), "was still Ready=False 30 s after healing"),
    ],
    ids=[
        "said and cleared",
        "a success between",
        "it could not say",
        "throttled",
        "twice",
        "briefly",
        "refused by the server",
        "silent",
        "never cleared",
    ],
)
def test_reports_trouble(story, said):
    broken = violation(ReportsTrouble(**ONE, **NOT_READY), story.until(60, rest=5), [])
    assert said in broken.sentence if said else broken is None


def test_deleting_what_is_gone_already_is_no_trouble():
    story = Story().widget(0.5, True)
    for t in (1, 2, 3):
        story.write(t, "delete", 404)
    assert violation(ReportsTrouble(**ONE, **NOT_READY), story.until(60, rest=5), []) is None
