"""Each kind of bug gets its right verdict, and so does its sound twin: `make verdicts`.

The operator is stores.py. The contracts are the defaults, with shorter deadlines.
"""

import re

import pytest
import yaml

import support
from planted import (
    CREATE,
    CUT_OFF,
    DEGRADED,
    DELETED,
    FIRST_WRITE,
    FOR_GOOD,
    FROZEN,
    HALF_WAY,
    IN_THE_RESIZE,
    KILLED,
    MID_UPGRADE,
    NOT_LATE,
    OUTSIDE,
    PAIR,
    PROBE,
    READY,
    RESIZE,
    STORE,
    error,
    trial,
)

TWINS = [
    # The contract, the bug, its sound twin, the fault, and what else the trial needs.
    ("keeps-data", "deletes-claim", "", FIRST_WRITE, {}),
    ("keeps-data", "deletes-collection", "rolls-back", HALF_WAY, {}),
    ("keeps-data", "overwrites", "", FIRST_WRITE, {}),
    ("keeps-data", "new-password", "", IN_THE_RESIZE, {"steps": RESIZE}),
    ("keeps-data", "always-rolls-back", "rolls-back", IN_THE_RESIZE, {"steps": RESIZE}),
    ("same-end-state", "leaks", "scratch", HALF_WAY, {}),
    ("no-duplicates", "late-duplicate", "", FIRST_WRITE, {"contracts": ()}),
    ("same-end-state", "address wrong-address", "address shuffles", FIRST_WRITE, {}),
    ("same-end-state", "timed-message stale-message", "timed-message", FIRST_WRITE, {}),
    ("same-end-state", "peers loses-condition", "peers", FIRST_WRITE, {}),
    ("same-end-state", "peers reports-trouble stays-degraded", "reports-trouble", HALF_WAY, {}),
    ("same-end-state", "miscounts", "counts-attempts", FIRST_WRITE, {}),
    ("same-end-state", "wrong-size", "takes-turns", FIRST_WRITE, {}),
    ("no-harmful-states", "scales-to-zero", "reverts", IN_THE_RESIZE, {"steps": RESIZE}),
    ("no-harmful-states", "ready-too-soon", "", FIRST_WRITE, {}),
    ("backs-off", "no-back-off", "", "write-error", {}),
    ("quiesces", "hot-list", "polls", FIRST_WRITE, {}),
    ("hides-secrets", "tells-password", "tells-error", FIRST_WRITE, {}),
    ("hides-secrets", "password-in-status", "", HALF_WAY, {}),
    ("stays-up", "exits", "", FIRST_WRITE, {}),
    ("stays-up", "panics", "", FIRST_WRITE, {}),
    ("keeps-listening", "watches-once", "", "api-outage", {}),
    ("keeps-listening", "stops-working", "", FIRST_WRITE, {}),
    ("converges", "websocket watches-once", "websocket", "watch-cut", {}),
    ("converges", "websocket watches-once", "websocket", "watch-expired", {}),
    ("converges", "watches-once", "", "startup-read-error", {}),
    ("converges", "dry-runs hangs", "dry-runs", "write-throttled", {}),
    ("converges", "skips-config", "", FIRST_WRITE, {"steps": [*CREATE, PROBE]}),
    ("converges", "gives-up", "", [FIRST_WRITE, error(subresource="status")], {}),
    ("converges", "rotates gives-up", "rotates", "write-throttled", {}),
    ("reports-trouble", "", "reports-trouble", FOR_GOOD, {"contracts": [DEGRADED]}),
    ("converges", "elects cold-standby", "elects", KILLED, PAIR),
    ("ex-leader-stops", "elects signs clings", "elects signs", FROZEN, PAIR),
    ("ex-leader-stops", "elects signs clings", "elects signs", CUT_OFF, PAIR),
    ("same-end-state", "renames", "renames migrates", "upgrade", {}),
    ("same-end-state", "renames", "renames migrates", MID_UPGRADE, {}),
    ("keeps-data", "own-password", "", "upgrade", {}),
    ("no-duplicates", "never-looks", "", "service-lost-reply", OUTSIDE),
    ("no-duplicates", "never-looks", "", error(resource="stores", nth=2), OUTSIDE),
    ("no-orphans", "lets-go", "", "service-error", DELETED),
    ("converges", "gives-up", "", "service-outage", OUTSIDE),
]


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


SOUND = {repr(each[2:]): each[2:] for each in TWINS}.values()


@pytest.mark.parametrize(
    ("twin", "faults", "keys"),
    [
        pytest.param(*each, id=f"{each[0] or 'plain'}-{number}")
        for number, each in enumerate([*SOUND, ("leads", "crash-after-write", {})])
    ],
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
