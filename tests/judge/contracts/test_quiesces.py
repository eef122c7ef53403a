import pytest

from reconverge.history import records as r
from reconverge.judge.contracts.quiesces import Quiesces

from stories import breaks, contract
from support import Story, violation

CALM = [Story().until(5, rest=1)]


def test_quiesces_allows_a_burst_after_healing():
    story = Story()
    for t in (1.5, 2, 3, 4):
        story.write(t)
    assert violation(Quiesces(), story.until(6, rest=1), CALM) is None


@pytest.mark.parametrize(("baseline_writes", "holds"), [(False, False), (True, True)])
def test_quiesces_compares_with_the_baseline_at_rest(baseline_writes, holds):
    story = Story()
    for tick in range(50):
        story.write(1 + tick / 2)
    history = story.until(25.6, rest=1)
    assert (violation(Quiesces(), history, [history] if baseline_writes else CALM) is None) == holds


@pytest.mark.parametrize(
    ("exits", "holds"), [((3, 4), True), ((1, 3, 4), True), ((3, 4, 5), False)]
)
def test_three_exits_after_healing_are_a_crash_loop(exits, holds):
    story = Story().fault([0.5], 2)
    story.add(*(r.Lifecycle(t=t, component="c", event="exited", code=1) for t in exits))
    assert (violation(Quiesces(), story.until(6, rest=2), CALM) is None) == holds


def test_a_target_that_stays_down_is_waited_for_and_breaks_quiesces():
    story = Story().add(r.Lifecycle(t=2, component="c", event="exited", code=1))
    until = Quiesces().record_until(story.until(3, rest=1), CALM)()
    assert "was not running" in violation(Quiesces(), story.until(until, rest=1), CALM).sentence


def lifecycle(*events):
    return Story().add(*(r.Lifecycle(t=t, component="c", event=event) for t, event in events))


def test_a_late_word_that_it_was_ready_does_not_bring_a_target_back():
    assert breaks(contract("quiesces"), lifecycle((5, "exited"), (6, "ready")))
    assert not breaks(contract("quiesces"), lifecycle((5, "exited"), (6, "started")))


@pytest.mark.parametrize(("work", "broken"), [(0.05, True), (0.4, False)])
def test_exits_from_before_the_first_step_are_no_crash_loop(work, broken):
    story = lifecycle((0.1, "exited"), (0.2, "exited"), (0.3, "exited"), (0.35, "started"))
    next(record for record in story.records if isinstance(record, r.Phase)).t = work
    assert breaks(contract("quiesces"), story) == broken


def test_writes_at_the_baselines_rate_do_not_prolong_the_recording():
    baseline, story = Story().write(4).write(4.5).until(5, rest=1), Story().write(5).write(9)
    assert contract("quiesces").record_until(story.until(70, rest=4), [baseline])() == 4 + 2
