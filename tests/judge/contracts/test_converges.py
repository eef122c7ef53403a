import pytest

from reconverge.history import records as r
from reconverge.judge.contracts.converges import Converges, deadline
from reconverge.judge.verdict import judge

from stories import breaks, contract, stuck
from support import Story, violation


def test_converges_holds_when_the_wait_came_true_and_stayed():
    history = Story().fault([1], 2).widget(1, False).widget(5, True).wait(0, 5).until(7)
    assert violation(Converges(), history, []) is None


def test_converges_breaks_when_the_wait_expired():
    broken = violation(Converges(), stuck().until(33), [])
    assert broken.sentence == "widgets/one was not Ready 30 s after the last fault healed."
    assert dict(broken.evidence)["last status"] == "Ready=False Stuck, unchanged since 1.0 s"


@pytest.mark.parametrize(("back", "holds"), [(None, False), (10, True), (31, False)])
def test_a_lapse_must_be_over_by_the_deadline(back, holds):
    story = Story().widget(1, True).wait(0, 1).widget(2, False)
    history = (story.widget(back, True) if back else story).until(35)
    assert (violation(Converges(), history, []) is None) == holds


def test_the_deadline_counts_from_healing_and_grows_by_what_faults_lasted():
    history = Story().fault([1], 5, "a").fault([3], 8, "b").wait(0, 9).until(9)
    assert deadline(history, history.of(r.Step)[0]) == 8 + 30 + 7


def test_there_is_no_deadline_while_a_fault_stands_unless_the_wait_is_about_that_time():
    history = Story().fault([1], None).wait(0, 9).wait(2, 9, during_fault=True).until(9)
    assert [deadline(history, step) for step in history.of(r.Step)] == [None, 32]


def test_a_last_write_that_a_fault_refused_is_named():
    story = stuck().write(1.5, "create")
    story.records[-1] = r.Reply(t=1.5, id=story.records[-1].id, status=500, stored=0)
    (broken,) = judge(story.until(33), [], []).violations
    assert "create widgets/one got 500, and was not tried again" in broken.text


def test_a_refused_write_to_what_is_awaited_is_named_though_others_follow():
    story = stuck().write(1.5, "patch", 422).write(1.6, name="other")
    assert "patch widgets/one got 422" in judge(story.until(33), [], []).violations[0].text


def test_only_the_last_step_has_to_stay_true():
    story = Story().widget(1, True).wait(1, 1).add(r.Step(t=2, number=2, action="run", text=""))
    assert not breaks(contract("converges"), story.widget(3, False))


def test_a_components_last_write_is_named_though_another_component_writes_later():
    story = stuck().write(1.5, "patch", 422, name="child").write(1.6, name="other")
    story.records[-2].component = "another"
    assert "patch widgets/child got 422" in judge(story.until(33), [], []).violations[0].text


def test_a_wait_that_expired_names_its_step_so_that_the_message_can_offer_a_longer_timeout():
    assert violation(Converges(), stuck().until(33), []).details["step"] == 1
