"""Shards, reports and candidates, on real runs."""

import base64
import gzip
import json
import shutil

import pytest

import support

pytestmark = [pytest.mark.cluster, pytest.mark.slow, pytest.mark.xdist_group("reporting")]

PLANS = ("none", "lost-reply", "write-conflict", "write-throttled")
PASSWORD = "planted-c0rrect-horse"


def check(folder, *words):
    plans = [f"--fault={plan}" for plan in PLANS]
    return support.command("check", "widgets", *plans, "-n0", *words, cwd=folder)


def verdicts(run):
    return sorted((r["fault"], r["verdict"]) for r in support.summary(run)["results"])


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """One whole run with failures in it, and the same in three shards."""
    folder = tmp_path_factory.mktemp("runs")
    support.widgets(folder / "widgets", defect="gives-up", timeout="1s")
    assert check(folder, "--out=whole").returncode == 1
    for number in (1, 2, 3):
        check(folder, f"--shard={number}/3", "--shard-times=whole", f"--out=shard-{number}")
    return folder


def test_shards_merge_into_the_whole_and_a_missing_one_is_refused(runs):
    shards = ["shard-1", "shard-2", "shard-3"]
    assert support.command("report", "whole", *shards, "--out=merged", cwd=runs).returncode == 0
    assert verdicts(runs / "merged") == verdicts(runs / "whole")
    assert "trends over 2 runs" in (runs / "merged/index.html").read_text()
    assert len(list(runs.glob("merged/trials/*/timeline.html"))) == len(PLANS)
    assert "missing" not in support.command("gate", "merged", cwd=runs).stdout

    support.command("report", "shard-1", "shard-3", "--out=partial", cwd=runs)
    gate = support.command("gate", "partial", cwd=runs)
    assert (gate.returncode, "Shard 2 of 3 is missing" in gate.stdout) == (1, True)


def test_allure_knows_a_trial_again_in_another_run(runs):
    def identities(run):
        found = (
            json.loads(p.read_text()) for p in runs.glob(f"{run}/allure-results/*-result.json")
        )
        return sorted(test["historyId"] for test in found)

    assert identities("shard-*") == identities("whole")
    assert len(set(identities("whole"))) == len(PLANS)


def test_saved_histories_are_judged_again_and_one_cut_short_is_inconclusive(runs):
    copy = shutil.copytree(runs / "whole", runs / "copy")
    damaged = next(copy.glob("trials/*write-conflict/history.jsonl"))
    packed = gzip.compress(damaged.read_bytes()[:-20])
    damaged.with_suffix(".jsonl.gz").write_bytes(packed)
    damaged.unlink()
    done = support.command("report", "copy", "--rejudge", cwd=runs)
    assert "write-conflict: was" in done.stdout, done.stdout + done.stderr
    expected = dict(verdicts(runs / "whole")) | {"write-conflict": "inconclusive"}
    assert dict(verdicts(copy / "report")) == expected
    assert verdicts(copy) == verdicts(runs / "whole")

    summary = support.summary(copy) | {"finished": False, "results": []}
    (copy / "summary.json").write_text(json.dumps(summary))
    support.command("report", "copy", cwd=runs)
    assert verdicts(copy / "report") == sorted(expected.items())


def test_a_report_overwrites_nothing_else(runs):
    refused = support.command("report", "whole", "--out=widgets", cwd=runs)
    assert (refused.returncode, "holds other things" in refused.stderr) == (2, True)


def test_no_file_of_a_run_holds_a_secrets_value(tmp_path):
    def secret(value):
        named = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}}
        return {"apply": named | {"stringData": {"password": value}}}

    steps = [
        {"apply": "widget.yaml"},
        # It is seen in the open before it is a Secret, and again in a log.
        {"patch": "widgets/one", "with": {"metadata": {"annotations": {"note": PASSWORD}}}},
        secret(PASSWORD),
        {"run": ["kubectl", "get", "secret/login", "widget/one", "--output=yaml"]},
        secret(f"{PASSWORD}-2"),
        {"wait": "widgets/one", "for": "jsonpath={.metadata.annotations.note}=x", "timeout": 1},
    ]
    support.widgets(tmp_path / "widgets", workloads={"login": steps})
    done = support.command("check", "widgets", "--fault=none", "--out=run", cwd=tmp_path)
    assert done.returncode == 1, done.stdout
    support.command("report", "run", cwd=tmp_path)
    files = {p: p.read_bytes() for p in (tmp_path / "run").rglob("*") if p.is_file()}
    planted = (PASSWORD.encode(), base64.b64encode(PASSWORD.encode()))
    assert [p for p, text in files.items() if any(secret in text for secret in planted)] == []
    assert PASSWORD not in done.stdout + done.stderr
    history = next(tmp_path.glob("run/trials/*/history.jsonl")).read_text().splitlines()
    changes = (json.loads(line) for line in history if '"resource":"secrets"' in line)
    assert len({change["object"]["data"]["password"] for change in changes}) == 2


def test_a_candidate_from_a_checkout_is_gated_against_its_release(tmp_path):
    # The sound operator obeys a Retry-After of 1 s.
    support.widgets(tmp_path / "widgets", timeout="3s")
    source = shutil.copytree(support.WIDGETS / "controller", tmp_path / "checkout/cmd/widgets")
    (source / "go.mod").rename(tmp_path / "checkout/go.mod")
    main = (source / "main.go").read_text()
    (source / "main.go").write_text(
        main.replace('os.Getenv("DEFECT")', '"gives-up" + os.Getenv("DEFECT")')
    )
    words = ["check", "widgets", "--fault=write-throttled"]
    assert support.command(*words, "--out=released", cwd=tmp_path).returncode == 0
    done = support.command(*words, "--source=checkout", "--out=candidate", cwd=tmp_path)
    assert "--source=checkout" in done.stdout.partition("run again")[2], done.stdout + done.stderr
    gate = support.command("gate", "candidate", "--baseline=released", cwd=tmp_path)
    assert gate.returncode == 1
    assert "failed: widgets candidate, create under write-throttled" in gate.stdout
    assert "vanished" not in gate.stdout


@pytest.mark.skipif(not support.CAN_RUN_A_NODE, reason="needs the embedded node")
def test_a_candidate_from_an_image_runs_as_a_pod(tmp_path, monkeypatch):
    support.widgets(tmp_path / "widgets")
    with support.private_registry(support.widgets_image()) as (address, login):
        (tmp_path / "config.json").write_text(json.dumps({"auths": {address: {"auth": login}}}))
        monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
        words = ["widgets", "--fault=lost-reply", f"--image={address}/widgets:next", "--out=run"]
        done = support.command("check", *words, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    (result,) = support.summary(tmp_path / "run")["results"]
    assert result["version"] == "candidate"
    assert list((tmp_path / "run" / result["folder"]).glob("pod-*.log"))
