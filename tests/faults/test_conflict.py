import shutil
import sys
from pathlib import Path

import pytest

from reconverge.faults.conflict import Conflict
from reconverge.history import records as r

import support
from support import recovered


def test_a_conflict_is_the_servers_own(runner):
    replies = support.hit_replies(recovered(runner, "write-conflict"))
    assert [(reply.status, reply.stored) for reply in replies] == [(409, 409)] * 3
    assert all("the object has been modified" in reply.message for reply in replies)


def test_already_exists_is_the_servers_own(runner):
    (reply,) = support.hit_replies(recovered(runner, "already-exists"))
    assert (reply.stored, reply.message) == (409, 'configmaps "one" already exists')


def test_a_quota_conflict_stores_nothing(runner):
    (reply,) = support.hit_replies(
        recovered(runner, {"inject": "quota-conflict", "end": {"count": 1}})
    )
    assert (reply.status, reply.stored) == (409, 0)


def applying(runner, folder, inject, *words):
    shutil.copy(Path(__file__).with_name("applier.py"), folder)
    ask = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "ask"}}
    steps = []
    for size in ("1", "2"):
        copied = {"wait": "configmaps/copy", "for": f"jsonpath={{.data.size}}={size}"}
        steps += [{"apply": ask | {"data": {"size": size}}}, copied | {"timeout": "2s"}]
    run = {"command": [sys.executable, "applier.py", *words]}
    support.widgets(folder, run=run, setup=[], workloads={"ask": steps}, recreates=[])
    result = runner.run(support.case(folder, {"inject": inject, "end": {"count": 1}}))
    return result, support.saved(runner, result)


def test_an_apply_conflicts_with_a_rival_who_then_gives_the_field_up(runner, tmp_path):
    result, history = applying(runner, tmp_path, "conflict", "polite")
    assert result.verdict == "passed", result.message
    [reply] = support.hit_replies(history)
    assert reply.stored == 409
    assert "Apply failed with 1 conflict" in reply.message
    assert ".data.size" in reply.message
    last = [change for change in history.of(r.Change) if change.identity[2] == "copy"][-1]
    assert [entry["manager"] for entry in last.object["metadata"]["managedFields"]] == ["applier"]


@pytest.mark.slow
@pytest.mark.parametrize("inject", ["conflict", "quota-conflict"])
def test_an_applier_that_gives_up_fails(runner, tmp_path, inject):
    result, _ = applying(runner, tmp_path, inject, "polite", "gives-up")
    assert (result.verdict, result.hits) == ("failed", 1)


@pytest.mark.slow
def test_a_forced_apply_meets_only_the_quota(runner, tmp_path):
    result, history = applying(runner, tmp_path, "quota-conflict", "forces")
    assert (result.verdict, result.hits) == ("passed", 1)
    assert [request.overwrites for request in history.writes(after=0.0)] == [False, False, True]
    assert not list(Conflict().would_touch(history))
