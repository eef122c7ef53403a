"""Each kind of bug gets its right verdict, and so does its sound twin: `make verdicts`.

The operator is stores.py. The contracts are the defaults, with shorter deadlines.
"""

import re

import pytest
import yaml

from reconverge.base import settings
from reconverge.faults import credentials
from reconverge.judge.contracts import catalogue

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
    write_target,
)

pytestmark = pytest.mark.verdicts


@pytest.fixture(autouse=True)
def without_coverage(monkeypatch):
    """On Python 3.11, it would make each of these many trials slower."""
    monkeypatch.setenv(settings.NO_INSTRUMENT, "1")


@pytest.fixture(autouse=True)
def with_a_short_overlap(monkeypatch):
    """It reads its token again at a 401 or never, so it needs no minute to do so."""
    monkeypatch.setattr(credentials, "_OVERLAP", 1.0)


QUICK = {
    "converges": "skips-config",
    "same-end-state": "containers errs",
    "no-duplicates": "never-looks",
    "no-orphans": "lets-go",
    "quiesces": "leaks-watches",
    "keeps-data": "remakes-claim",
    "no-harmful-states": "ready-too-soon",
    "backs-off": "no-back-off",
    "stays-up": "exits",
    "hides-secrets": "tells-password",
    "keeps-listening": "stops-working",
    "ex-leader-stops": "elects signs clings",
    "restores": "",
}
"""A bug for each default contract. With their twins, they are the part that `.ci/run` runs."""
QUICK_TWINS = [next(row for row in TWINS if row[:2] == wanted) for wanted in QUICK.items()]


def slow_unless(is_quick):
    return [] if is_quick else [pytest.mark.slow]


@pytest.mark.parametrize(
    ("contract", "bug", "faults", "keys"),
    [
        pytest.param(
            *(name, bug, faults, keys),
            id=f"{name}-{bug or 'silent'}-{number}",
            marks=slow_unless(TWINS[number] in QUICK_TWINS),
        )
        for number, (name, bug, _, faults, keys) in enumerate(TWINS)
    ],
)
def test_a_bug_fails(runner, tmp_path, *, contract, bug, faults, keys):
    result = trial(runner, tmp_path, bug, faults, **keys)
    assert (result.verdict, contract in result.broken) == ("failed", True), result.message


@pytest.mark.parametrize(
    ("twin", "faults", "keys"),
    [
        pytest.param(
            *twin,
            id=f"{twin[0][:30] or 'plain'}-{number}",
            marks=slow_unless(any(twin == row[2:] for row in QUICK_TWINS)),
        )
        for number, twin in enumerate(SOUND)
    ],
)
def test_a_sound_twin_passes(runner, tmp_path, twin, faults, keys):
    result = trial(runner, tmp_path, twin, faults, **keys)
    assert result.verdict == "passed", result.message


def test_the_quick_part_has_a_bug_for_each_default_contract():
    defaults = {name for name, kind in catalogue.KINDS.items() if kind.by_default}
    # That one needs a Go target. Its bugs are in trial/test_look_ahead.py.
    assert {name for name, *_ in QUICK_TWINS} == defaults - {"stays-settled"}


@pytest.mark.slow
@pytest.mark.parametrize(("behaviours", "verdict"), [("", "passed"), ("keeps-old-size", "failed")])
def test_a_scenarios_writes_are_compared_with_a_run_that_makes_them_too(
    runner, tmp_path, behaviours, verdict
):
    def scenario(trial):
        trial.run()
        fault = trial.inject("error", status=500, match={"verb": "write"})
        trial.patch("stores/shop", {"spec": {"size": 3}}, namespace=trial.namespace)
        fault.wait_for_hit()
        fault.heal()

    result = runner.run(support.case(write_target(tmp_path, behaviours)), scenario)
    (compared,) = (contract for contract in result.contracts if contract.name == "same-end-state")
    assert (result.verdict, compared.outcome != "not applicable") == (verdict, True), result.message


@pytest.mark.slow
def test_what_is_let_pass_is_counted_and_listed(tmp_path):
    line = {"name": "same-end-state", "ignore": "stores.status.recovering", "reason": "<A note>."}
    write_target(tmp_path, "remembers counts-attempts", contracts=[NOT_LATE, line])
    done = support.command("check", ".", "--fault=lost-reply", "-n0", "--out=run", cwd=tmp_path)
    assert "let pass: stores default, main: 1 by convention, 1 by declaration" in done.stdout
    (result,) = support.summary(tmp_path / "run")["results"]
    excused = {
        (e["by"], e["reason"]) for contract in result["contracts"] for e in contract["excused"]
    }
    assert {("declaration", "<A note>."), ("convention", "a count of attempts")} <= excused
    support.command("report", "run", "--rejudge", "--out=report", cwd=tmp_path)
    for page in ("index.html", "summary.md", "junit.xml", f"{result['folder']}/timeline.html"):
        text = (tmp_path / "report" / page).read_text()
        assert ("A note" in text, "<A note>" in text, "of attempts" in text) == (True, False, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("behaviours", "verdict"), [("remembers", "known-bug"), ("remembers wrong-size", "failed")]
)
def test_a_known_bug_excuses_only_its_own_violation(runner, tmp_path, behaviours, verdict):
    bug = {"title": "b", "versions": "default", "contracts": "same-end-state", "workload": "main"}
    bug |= {"plan": "write-error", "match": {"resource": "stores", "field": ".status.recovering"}}
    assert trial(runner, tmp_path, behaviours, FIRST_WRITE, bugs=[bug]).verdict == verdict


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize("bug", ["wrong-size remembers", "deletes-claim", "exits", "hot-list"])
def test_the_lines_that_a_failure_prints_make_it_pass(runner, tmp_path, bug):
    failed = trial(runner, tmp_path / "first", bug, FIRST_WRITE)
    lines = re.findall(r"add under `contracts`: (.*)", failed.message)
    contracts = [NOT_LATE, *yaml.safe_load("\n".join(lines))]
    again = trial(runner, tmp_path / "second", bug, FIRST_WRITE, contracts=contracts)
    assert (failed.verdict, again.verdict) == ("failed", "passed"), again.message


@pytest.mark.slow
def test_the_catalogue_aims_at_the_workloads_writes_and_says_what_it_missed(runner, tmp_path):
    crashed = trial(runner, tmp_path, "rotates leads", "crash-after-write")
    history = support.saved(runner, crashed)
    assert [reply.name for reply in support.hit_replies(history)] == ["shop-login"]
    assert "patch stores/status Ready=True" in crashed.untouched_writes
    assert "create secrets" not in crashed.untouched_writes
    assert trial(runner, tmp_path, "rotates leads", "lost-reply").untouched_writes == []
