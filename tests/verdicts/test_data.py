"""Operators that lose data or leave two primaries, and their sound twin. They are in ledgers.py."""

import ledgers_target
import pytest

from reconverge.base import settings
from reconverge.explore import state
from reconverge.history import data
from reconverge.history import records as r

import support

pytestmark = [
    pytest.mark.verdicts,
    pytest.mark.skipif(not support.CAN_RUN_A_NODE, reason="needs a real node"),
]

PRIMARY, REPLICA = {"match": {"role": "primary"}}, {"match": {"role": "replica"}}
UNTIL_FAILOVER = PRIMARY | {"until_failover": True, "end": {"duration": 20}}
LAG = REPLICA | {"inject": "pod-partition", "head_start": 2, "end": {"duration": 4}}
EVERYBODY = ["peers", "operator", "api"]
DELETION = PRIMARY | {"inject": "pod-kill", "deletes": True}
IN_THE_SHRINKING = {"start": {"step": 3}}
ON_THE_HAND_OVER = {"match": {"service": "pods", "path": "/hand-over"}, "end": {"count": 1}}
FAILOVERS = {
    "cut off": [UNTIL_FAILOVER | {"inject": "pod-partition", "from": "operator"}],
    "isolated": [
        UNTIL_FAILOVER | {"inject": "pod-partition", "from": ["peers", "operator", "api"]}
    ],
    "frozen": [UNTIL_FAILOVER | {"inject": "pod-freeze"}],
    "killed": [PRIMARY | {"inject": "pod-kill"}],
    "volume lost": [PRIMARY | {"inject": "pod-lose-volume"}],
    "deleted as a replica lags": [LAG, DELETION],
}
SHRINKINGS = {
    "a replica lags": [LAG | IN_THE_SHRINKING],
    "refused": [ON_THE_HAND_OVER | {"inject": "service-error", "status": 503}],
    "reply lost": [ON_THE_HAND_OVER | {"inject": "service-lost-reply"}],
    "outage": [IN_THE_SHRINKING | {"inject": "outage", "service": "pods", "end": {"duration": 2}}],
}
BUGS = [
    ("promotes-stale", "three", "keeps-writes"),
    ("leaves-two", "three", "one-primary"),
    ("removes-early", "shrink", "keeps-writes"),
]


@pytest.fixture(autouse=True)
def without_coverage(monkeypatch):
    monkeypatch.setenv(settings.NO_INSTRUMENT, "1")


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return ledgers_target.write(tmp_path_factory.mktemp("sound"))


def slow_but(quick, names):
    return [pytest.param(name, marks=[] if name == quick else pytest.mark.slow) for name in names]


@pytest.mark.parametrize("fault", slow_but("cut off", FAILOVERS))
def test_the_sound_twin_fails_over(runner, sound, fault):
    result = runner.run(support.case(sound, support.plan(*FAILOVERS[fault], name=fault)))
    assert result.verdict == "passed", result.message
    assert data.primary(support.saved(runner, result)) == "shop-0"


@pytest.mark.slow
@pytest.mark.parametrize("fault", SHRINKINGS)
def test_the_sound_twin_shrinks(runner, sound, fault):
    plan = support.plan(*SHRINKINGS[fault], name=fault)
    result = runner.run(support.case(sound, plan, workload="shrink"))
    assert result.verdict == "passed", result.message
    calls = support.saved(runner, result).of(r.ServiceCall)
    assert "POST pods/shop-2:8000/hand-over" in {call.describe() for call in calls}


@pytest.mark.slow
def test_a_store_that_takes_no_more_writes_fails(runner, tmp_path):
    soon = {"name": "takes-writes", "within": "5s", "reason": "It elects within a second."}
    folder = ledgers_target.write(tmp_path, "keeps-the-label", more_contracts=[soon])
    result = runner.run(support.case(folder, support.plan(*FAILOVERS["frozen"])))
    assert (result.verdict, "takes-writes" in result.broken) == ("failed", True), result.message


@pytest.mark.slow
@pytest.mark.parametrize(("bug", "workload", "contract"), BUGS)
def test_a_search_finds_each_bug_with_no_plan_given(tmp_path, bug, workload, contract):
    ledgers_target.write(tmp_path, bug)
    words = ("--workload", workload, "--budget", "6m", "-n", "2")
    done = support.command("explore", ".", *words, cwd=tmp_path)
    findings = state.read(tmp_path / "reports/latest").findings
    assert any(contract in repr(finding) for finding in findings), done.stdout + done.stderr
