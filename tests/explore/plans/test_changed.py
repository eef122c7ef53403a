import subprocess

import pytest

from reconverge.base import progress
from reconverge.base.errors import BadInputError
from reconverge.explore.ledger import Ledger, LedgerEntry
from reconverge.explore.plans import default_plans
from reconverge.explore.plans.baseline_behaviour import BaselineBehaviour
from reconverge.explore.plans.changed import ChangedCode
from reconverge.history import records as r

import support
from stories import Run

GO = """package main

func makeSecret() {
\tprepare()
\tcreate()
}

func makeServer() {
\tprepare()
\tcreate()
}
"""
PYTHON = """class Operator:

    def make_secret(self):
        prepare()
        create()


    def make_server(self):
        prepare()
        create()
"""


def git(folder, *words):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.test"]
    subprocess.run(["git", *who, *words], cwd=folder, check=True, capture_output=True)


def committed(top, name, text):
    folder = support.widgets(top / "operator")
    (folder / name).write_text(text)
    git(top, "init")
    git(top, "add", ".")
    git(top, "commit", "--message=first")
    return folder


def those_that_go_first(folder, secret_site, server_site, source="operator"):
    run = Run().set_up()
    run.story.records[0].source = source
    writes = [ask for ask in run.story.records if isinstance(ask, r.Request) and ask.writes]
    writes[0].sites, writes[1].sites = (secret_site,), ("client.go:1", server_site)
    baseline, case = run.ready().end(), support.case(folder)
    plans = default_plans.derive(BaselineBehaviour([baseline], {}))
    ranked = ChangedCode(case.target, "HEAD").first(plans, baseline)
    ledger = Ledger()
    ledger.add(LedgerEntry(plan, case) for plan in ranked)
    moved = {new.name for old, new in zip(plans, ranked, strict=True) if new.rank != old.rank}
    assert {entry.derived.name for entry in ledger.waiting[: len(moved)]} == moved
    return moved


ON_THE_SERVER = {
    *(f"{kind}-step1-create-deployments-one-server" for kind in ("refuse", "lose-reply", "crash")),
    *(f"{kind}-child-deployments-one-server" for kind in ("delete", "edit")),
    "webhook-denies",
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("name", "text"), [("my [main].go", GO), ("main.py", PYTHON)])
@pytest.mark.parametrize("replacement", ["other()", ""])
def test_an_edit_anywhere_in_a_function_puts_its_plans_first(
    tmp_path, name, text, newline, replacement
):
    text = text.replace("\n", newline)
    folder = committed(tmp_path, name, text)
    (folder / name).write_text(replacement.join(text.rsplit("prepare()", 1)))
    assert those_that_go_first(folder, f"{name}:5", f"{name}:10") == ON_THE_SERVER


def test_all_of_a_new_file_has_changed_and_nothing_of_an_old_one(tmp_path):
    folder = committed(tmp_path, "main.go", GO)
    (folder / "new.go").write_text(GO)
    assert those_that_go_first(folder, "main.go:5", "new.go:10") == ON_THE_SERVER


def test_it_says_so_if_the_lines_are_not_of_the_checkout(tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "say", (said := []).append)
    folder = committed(tmp_path, "main.go", GO)
    (tmp_path / "new.go").write_text(GO)
    assert those_that_go_first(folder, "main.go:5", "new.go:10", source="") == set()
    assert "--changed-since does nothing" in said[0]


@pytest.mark.parametrize("revision", ["mian", "", "--all"])
def test_a_revision_that_is_not_there_is_refused(tmp_path, revision):
    target = support.case(committed(tmp_path, "main.go", GO)).target
    with pytest.raises(BadInputError, match=f"has no commit '{revision}'. Fetch it"):
        ChangedCode(target, revision)


def test_a_folder_that_is_no_checkout_is_refused_before_anything_starts(tmp_path):
    done = support.command("check", ".", "--changed-since=main", cwd=support.widgets(tmp_path))
    assert (done.returncode, "is not in a git checkout" in done.stderr) == (2, True)
    assert not (tmp_path / "reports").exists()
