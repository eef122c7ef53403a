"""What the next 24 hours show, on a real controller whose clock is moved on."""

import pytest

from reconverge.judge.contracts import stays_settled
from reconverge.reports.results import message

import support

REFUSAL = {"inject": "error", "status": 500, "match": {"verb": "create"}, "end": {"count": 1}}


def tried(runner, folder, defect):
    return runner.run(support.case(support.widgets(folder, defect=defect), REFUSAL))


def outcome(result):
    return next(c.outcome for c in result.contracts if c.name == "stays-settled")


def test_a_sound_target_passes_a_day_later(runner, tmp_path):
    result = tried(runner, tmp_path, "")
    assert (result.verdict, outcome(result)) == ("passed", "held")
    assert stays_settled.has_looked_ahead(support.saved(runner, result))


@pytest.mark.parametrize(
    ("defect", "said"),
    [
        ("lapses", "widgets/one .status.conditions[Ready].status went from True to False"),
        pytest.param("doubles", "made or removed configmaps", marks=pytest.mark.slow),
    ],
)
def test_what_goes_wrong_at_a_resync_fails_the_trial(runner, tmp_path, defect, said):
    result = tried(runner, tmp_path, defect)
    assert (result.verdict, result.broken) == ("failed", ["stays-settled"])
    assert said in result.message
    assert "source       the " in result.message
    assert "--- look ahead" in (runner.folder / result.folder / "timeline.txt").read_text()


def test_what_the_baselines_do_too_is_a_warning(runner, tmp_path):
    result = tried(runner, tmp_path, "always-lapses")
    assert (result.verdict, outcome(result)) == ("passed", "held")
    assert "from True to False" in message.of_late_work(support.saved(runner, result))
