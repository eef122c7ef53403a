"""Each kind of bug gets its right verdict, and so does its sound twin: `make verdicts`.

The operator is stores.py. The contracts are the defaults, with shorter deadlines.
"""

import re

import pytest
import yaml

import support
from planted import (
    DEGRADED,
    FIRST_WRITE,
    FOR_GOOD,
    NOT_LATE,
    READY,
    SOUND,
    STORE,
    TWINS,
    trial,
)


@pytest.mark.parametrize(
    ("contract", "bug", "faults", "keys"),
    [
        pytest.param(name, bug, faults, keys, id=f"{name}-{bug or 'silent'}-{number}")
        for number, (name, bug, _, faults, keys) in enumerate(TWINS)
    ],
)
def test_a_bug_fails(runner, tmp_path, *, contract, bug, faults, keys):
    result = trial(runner, tmp_path, bug, faults, **keys)
    assert (result.verdict, contract in result.broken) == ("failed", True), result.message


@pytest.mark.parametrize(
    ("twin", "faults", "keys"),
    [pytest.param(*each, id=f"{each[0] or 'plain'}-{number}") for number, each in enumerate(SOUND)],
)
def test_a_sound_twin_passes(runner, tmp_path, twin, faults, keys):
    result = trial(runner, tmp_path, twin, faults, **keys)
    assert result.verdict == "passed", result.message


@pytest.mark.parametrize(
    ("behaviours", "verdict"), [("remembers", "known-bug"), ("remembers wrong-size", "failed")]
)
def test_a_known_bug_excuses_only_its_own_violation(runner, tmp_path, behaviours, verdict):
    bug = {"title": "b", "versions": "default", "contracts": "same-end-state", "workload": "main"}
    bug |= {"plan": "write-error", "match": {"resource": "stores", "field": ".status.recovering"}}
    assert trial(runner, tmp_path, behaviours, FIRST_WRITE, bugs=[bug]).verdict == verdict


@pytest.mark.parametrize(
    ("behaviours", "faults", "keys", "said"),
    [
        ("idle", "none", {"steps": [STORE]}, "never answered the workload"),
        ("", "none", {"steps": [STORE, READY | {"for": "create"}]}, "with no target at all"),
        ("", FOR_GOOD, {}, "no contract says what should happen"),
        ("", "none", {"contracts": [DEGRADED | {"of": "stores/shap"}]}, "nearest is stores/shop"),
        ("idle", FIRST_WRITE, {}, "it wrote     nothing after the first step"),
    ],
    ids=["unanswered", "idle waits", "endless fault", "misspelt name", "failed baseline"],
)
def test_nothing_passes_by_checking_nothing(runner, tmp_path, *, behaviours, faults, keys, said):
    result = trial(runner, tmp_path, behaviours, faults, **keys)
    assert (result.verdict, said in result.message) == ("inconclusive", True), result.message


@pytest.mark.parametrize("bug", ["wrong-size remembers", "deletes-claim", "exits", "hot-list"])
def test_the_lines_that_a_failure_prints_make_it_pass(runner, tmp_path, bug):
    failed = trial(runner, tmp_path / "first", bug, FIRST_WRITE)
    lines = re.findall(r"add under `contracts`: (.*)", failed.message)
    contracts = [NOT_LATE, *yaml.safe_load("\n".join(lines))]
    again = trial(runner, tmp_path / "second", bug, FIRST_WRITE, contracts=contracts)
    assert (failed.verdict, again.verdict) == ("failed", "passed"), again.message


def test_the_catalogue_aims_at_the_workloads_writes_and_says_what_it_missed(runner, tmp_path):
    crashed = trial(runner, tmp_path, "rotates leads", "crash-after-write")
    history = support.saved(runner, crashed)
    assert [reply.name for reply in support.hit_replies(history)] == ["shop-login"]
    assert "patch stores/status Ready=True" in crashed.untouched_writes
    assert "create secrets" not in crashed.untouched_writes
    assert trial(runner, tmp_path, "rotates leads", "lost-reply").untouched_writes == []
