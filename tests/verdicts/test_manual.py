"""The examples in the manual's pages on services and on users' contracts, as those give them."""

import json
import re
import shutil
import signal

import pytest
import yaml

from reconverge.base import bundled
from reconverge.history import records as r

import planted
import support
from planted import IN_THE_RESIZE, NOT_LATE, RESIZE, trial

pytestmark = [pytest.mark.verdicts, pytest.mark.slow]


def blocks(page, language):
    text = (bundled.ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


IN_CEL, IN_PYTHON = (yaml.safe_load(b)["contracts"] for b in blocks("own-contracts.md", "yaml"))


@pytest.mark.parametrize(
    ("behaviours", "broken"), [("", []), ("never-grows", ["replicas-add-up", "ready-means-served"])]
)
def test_contracts_in_cel_catch_what_the_baseline_does_too(runner, tmp_path, behaviours, broken):
    result = trial(
        runner, tmp_path, behaviours, "none", steps=RESIZE, contracts=[NOT_LATE, *IN_CEL]
    )
    assert (result.verdict, result.broken) == ("failed" if broken else "passed", broken), (
        result.message
    )


@pytest.mark.parametrize(("behaviours", "verdict"), [("", "passed"), ("new-password", "known-bug")])
def test_a_contract_in_python_is_judged_again_only_with_its_code(tmp_path, behaviours, verdict):
    dropped = {"name": "keeps-data", "drop": True, "reason": "It would see this bug too."}
    bug = {"title": "b", "versions": "default", "contracts": "one-password", "workload": "main"}
    bug |= {"plan": "none", "match": {"resource": "secrets", "actual": "A login was changed*"}}
    planted.write_target(
        tmp_path, behaviours, steps=RESIZE, contracts=[NOT_LATE, dropped, *IN_PYTHON], bugs=[bug]
    )
    (tmp_path / "checks.py").write_text(*blocks("own-contracts.md", "python"))
    (tmp_path / "plan.yaml").write_text(yaml.safe_dump({"faults": [IN_THE_RESIZE]}))
    support.command("check", ".", "--fault=plan.yaml", "--out=run", cwd=tmp_path)
    assert [result["verdict"] for result in support.summary(tmp_path / "run")["results"]] == [
        verdict
    ]
    for words, again in (([], "inconclusive"), (["--target=."], verdict)):
        support.command("report", "run", "--rejudge", *words, "--out=again", cwd=tmp_path)
        assert support.summary(tmp_path / "again")["results"][0]["verdict"] == again


@pytest.mark.parametrize(("behaviours", "verdict"), [("", "passed"), ("never-looks", "failed")])
def test_the_page_on_services(runner, tmp_path, behaviours, verdict):
    target, plan = map(yaml.safe_load, blocks("services.md", "yaml"))
    for name in ("server.py", "dump.py"):
        shutil.copy(planted.HERE / "databases.py", tmp_path / name)
    keys = planted.OUTSIDE | {"services": target["services"], "run": {"env": target["run"]["env"]}}
    result = trial(runner, tmp_path, behaviours, plan["faults"], **keys)
    assert result.verdict == verdict, result.message
    calls = support.saved(runner, result).of(r.ServiceCall)
    assert [call.method for call in calls].count("POST") == 1 + bool(behaviours)


@pytest.mark.parametrize(
    ("behaviours", "contracts"),
    [("never-looks", {"no-duplicates", "no-orphans"}), ("lets-go", {"no-orphans"})],
)
def test_explore_finds_a_duplicate_and_a_leak_blind(tmp_path, behaviours, contracts):
    keys = planted.DELETED if behaviours == "lets-go" else planted.OUTSIDE
    unwatched = {"name": "restores", "drop": True, "reason": "It watches none of its children."}
    keys = keys | {"contracts": [*keys.get("contracts", [NOT_LATE]), unwatched]}
    planted.write_target(tmp_path, behaviours, **keys)
    # The operator also has no timer on its watches, and the search may confirm that bug first.
    contracts = {*contracts, "same-end-state"}
    with support.exploring(tmp_path, ".", "--out=run", "--budget=10m") as running:
        support.until(running, *(f"confirmed: {contract} " for contract in contracts))
        running.send_signal(signal.SIGTERM)
        running.communicate()
    findings = json.loads((tmp_path / "run/explore.json").read_text())["findings"]
    finding = next(finding for finding in findings if finding["contract"] in contracts)
    assert "db" in (tmp_path / "run" / finding["folder"] / "report.md").read_text()
