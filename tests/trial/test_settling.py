"""`settle` needs no condition to tell a sound reconciler from a stuck or an idle one."""

import pytest

import support

SETTLE = {"settle": "1s", "timeout": "4s"}
# The deletion removes all that a bug left, so only the earlier steps can show it.
LIFE = [{"apply": "widget.yaml"}, SETTLE, {"delete": "widgets/one"}, SETTLE]
# It outlasts the quiet time, so a rule of quiet alone would go on too soon.
LONG = {"inject": "stall", "match": {"verb": "create"}, "end": {"duration": "2s"}}


def run(runner, folder, what, steps=LIFE, **keys):
    return runner.run(
        support.case(support.widgets(folder, workloads={"life": steps}, **keys), what)
    )


@pytest.mark.parametrize("what", ["write-throttled", LONG], ids=["errors", "stall"])
def test_a_sound_target_passes(runner, tmp_path, what):
    result = run(runner, tmp_path, what)
    assert result.verdict == "passed", result.message
    history = support.saved(runner, result)
    assert history.created("configmaps")[0].t < next(history.settled())[1].t


def test_the_user_of_a_trial_waits_a_moment_after_the_last_write(runner, tmp_path):
    history = support.saved(runner, run(runner, tmp_path, "none"))
    went_on = next(history.settled())[1].t
    assert went_on >= max(write.t for write in history.writes(after=0) if write.t < went_on) + 0.3


def test_a_target_that_gives_up_fails_at_that_step(runner, tmp_path):
    result = run(runner, tmp_path, "write-throttled", defect="gives-up")
    assert result.verdict == "failed"
    assert "the objects were not as in the baseline at step 2" in result.message
    assert "give step 2 `timeout: 8s`" in result.message


def test_a_target_that_does_nothing_is_no_pass(runner, tmp_path):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}}
    result = run(runner, tmp_path, "none", [{"apply": secret}, SETTLE])
    assert result.verdict == "inconclusive"
    assert "It does not watch secrets." in result.message
