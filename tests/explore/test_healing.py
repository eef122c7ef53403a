import pytest

from reconverge.explore import healing
from reconverge.explore.symptoms import Symptom

import support

LATE = [Symptom("converges", "", "", frozenset(), 1.0)]
REFUSED = {"inject": "error", "status": 500, "match": {"verb": "create"}, "end": {"count": 1}}


@pytest.fixture(autouse=True)
def less_patience(monkeypatch):
    monkeypatch.setattr(healing, "_PATIENCE", 6.0)


def heal(runner, folder, defect, **keys):
    support.widgets(folder, defect=defect, timeout="1s", **keys)
    return healing.what_heals(LATE, runner, support.case(folder, REFUSED))


def test_a_target_is_only_slow_if_it_then_keeps_every_contract(runner, tmp_path):
    assert heal(runner, tmp_path, "dawdles").after > 1


def test_a_slow_target_that_then_breaks_a_contract_is_counted(runner, tmp_path):
    never = {"name": "never", "of": "configmaps/one", "for": "create", "plans": "ad-hoc"}
    assert heal(runner, tmp_path, "dawdles", more_contracts=[never]).after is None


def test_a_failure_that_does_not_show_is_not_taken_for_a_slow_one(runner, tmp_path):
    assert heal(runner, tmp_path, "") is None


def test_a_stuck_target_is_touched(runner, tmp_path):
    assert heal(runner, tmp_path, "gives-up") == healing.Healing(healing.TOUCH)
