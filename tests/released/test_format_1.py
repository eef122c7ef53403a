"""What the first release made or accepted still opens, and its public names are all there.

The files in format-1/ were saved by commit e4dd7c9, or read by it. Do not change them.
"""

import json
import runpy
import shutil
from pathlib import Path

import pytest

from reconverge.faults import plan as plans
from reconverge.history import store
from reconverge.targets import target as targets

import support

HERE = Path(__file__).parent
PINNED = HERE / "format-1"
REJUDGED = {
    "passed": "passed",
    "failed": "failed",
    "known-bug": "known-bug",
    "inconclusive": "inconclusive",
    # It was inconclusive, as its second fault never fired. But the first had stopped it for good.
    "stuck-on-the-first-fault": "failed",
}


def test_every_public_name_is_still_there():
    now = runpy.run_path(str(HERE / "surface.py"))["surface"]()
    then = json.loads((PINNED / "surface.json").read_text())
    assert all(then.values())
    assert [(kind, name) for kind in then for name in then[kind] if name not in now[kind]] == []


def keys_of(schema):
    """Each key and each fixed choice of a value, by the title of the mapping that has it."""
    for part in (schema, *schema.get("$defs", {}).values()):
        for form in part.get("anyOf", [part]):
            for key, value in form.get("properties", {}).items():
                yield form["title"], key
                for option in value.get("anyOf", [value]):
                    choices = option.get("enum", [option.get("const")])
                    yield from ((form["title"], key, each) for each in choices if each)


@pytest.mark.parametrize("file", ["target", "plan", "known-bugs"])
def test_every_key_of_a_file_is_still_there(file):
    now = json.loads(support.command("schema", file, cwd=HERE).stdout)
    then = json.loads((PINNED / "schemas" / f"{file}.json").read_text())
    assert set(keys_of(then)) - set(keys_of(now)) == set()


def test_target_files_plans_and_known_bugs_load():
    assert len(targets.load(PINNED / "every-key.yaml").spec.contracts) == 12
    assert len(plans.load(PINNED / "every-fault.yaml").faults) == 21
    assert [bug.symptom for bug in targets.load(PINNED / "widgets").bugs] == [
        ("got 500, and was not tried again",)
    ]


@pytest.mark.parametrize("path", sorted(PINNED.rglob(store.FILE)), ids=lambda p: p.parent.name)
def test_a_history_opens_whole(path):
    saved = map(json.loads, path.read_text().splitlines())
    for then, record in zip(saved, store.read(path).records, strict=True):
        assert then.items() <= json.loads(store.encode(record)).items()


@pytest.mark.parametrize(("run", "verdict"), REJUDGED.items())
def test_a_run_is_reported_as_saved_and_judged_again(tmp_path, run, verdict):
    (then,) = support.summary(PINNED / "runs" / run)["results"]
    for flags in ([], ["--rejudge"]):
        done = support.command("report", PINNED / "runs" / run, *flags, "--out=out", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        (now,) = support.summary(tmp_path / "out")["results"]
        if flags:
            assert now["verdict"] == verdict
        else:
            assert (then | {"folder": ""}).items() <= now.items()


def test_a_report_gives_the_next_one_its_trends(tmp_path):
    later = PINNED / "runs" / "known-bug"
    assert not support.command(
        "report", PINNED / "report", later, "--out=o", cwd=tmp_path
    ).returncode
    assert "trends over 3 runs" in (tmp_path / "o" / "index.html").read_text()


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (["gate", "runs/passed"], 0),
        (["gate", "runs/known-bug"], 0),
        (["gate", "runs/failed"], 1),
        (["gate", "runs/inconclusive"], 1),
        (["gate", "report", "--baseline", "runs/passed"], 1),
        (["gate", "report", "--policy", "gate.yaml"], 0),
        (["gate", "runs/none"], 2),
        (["check", "widgets", "--version", "none"], 2),
    ],
)
def test_exit_codes_without_a_cluster(words, code):
    assert support.command(*words, cwd=PINNED).returncode == code


@pytest.mark.parametrize(
    ("version", "plan", "code"),
    [
        ("sound", "one-error", 0),
        ("recorded", "one-error", 0),
        ("remembers", "one-error", 1),
        ("sound", "nobody", 3),
    ],
)
def test_exit_codes_of_check(tmp_path, version, plan, code):
    words = ["check", "widgets", "--version", version, "--fault", plan, "--out", tmp_path]
    done = support.command(*words, cwd=PINNED)
    assert done.returncode == code, done.stdout


def test_a_search_is_resumed(tmp_path):
    shutil.copytree(PINNED / "search", tmp_path / "then")
    words = ["--version=sound", "--resume=then", "--out=now"]
    with support.exploring(tmp_path, PINNED / "widgets", *words) as running:
        support.until(running, "trials")
        running.terminate()
        printed = running.communicate()[0]
    assert "0 findings" in printed
    then, now = (json.loads((tmp_path / n / "explore.json").read_text()) for n in ("then", "now"))
    assert set(then["done"]) < set(now["done"])
    tried = {
        each["fault"].rpartition("-")[2] for each in support.summary(tmp_path / "now")["results"]
    }
    assert tried.isdisjoint(then["done"])
