"""A whole search, in shards, on the widgets controller."""

import json
import shlex

import pytest

import support

pytestmark = pytest.mark.slow


def test_shards_are_merged_and_what_is_only_slow_is_no_finding(tmp_path):
    support.widgets(tmp_path, defect="dawdles", timeout="2s")
    for number in (1, 2):
        words = [f"--shard={number}/2", f"--out=part{number}", "--budget=25s", "-n3"]
        support.command("explore", ".", *words, cwd=tmp_path)
    done = support.command("report", "part1", "part2", "--out=whole", cwd=tmp_path)
    first, second, whole = (
        json.loads((tmp_path / name / "explore.json").read_text())
        for name in ("part1", "part2", "whole")
    )
    assert set(first["done"]).isdisjoint(second["done"])
    assert whole["done"] == sorted(first["done"] + second["done"])
    assert [f for f in whole["findings"] if f["faults"].startswith("create configmaps")] == []
    assert "came right by itself after" in done.stdout
    assert "plans were run" in done.stdout
    plan = shlex.split(whole["not_counted"][0]["again"])[-1]
    assert plan.startswith("whole/")
    assert (tmp_path / plan).exists()
