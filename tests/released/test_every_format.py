"""What each release saved still opens, and its public names are all there.

The files in format-1/ were saved by commit e4dd7c9, and those in format-2/ by commit 0190c72. Do
not change them. Timelines, Allure's files and most logs are left out.

In format-2/, the runs `undone`, `random-secret` and `changed-secret` were made with `-n 2`. The
last two are of verdicts/stores.py, which makes up a password in each trial. Their histories are
large, and were gzipped afterwards.
"""

import functools
import gzip
import json
import re
import runpy
import shutil
from pathlib import Path

import pytest

from reconverge.history import store

import support

HERE = Path(__file__).parent
REJUDGED = {
    "format-1/runs/passed": ["passed"],
    "format-1/runs/failed": ["failed"],
    "format-1/runs/known-bug": ["known-bug"],
    "format-1/runs/inconclusive": ["inconclusive"],
    # It was inconclusive, as its second fault never fired. But the first had stopped it for good.
    "format-1/runs/stuck-on-the-first-fault": ["failed"],
    "format-2/runs/passed": ["passed"],
    "format-2/runs/failed": ["failed"],
    "format-2/runs/known-bug": ["known-bug"],
    "format-2/runs/undone": ["passed", "passed"],
    "format-2/runs/random-secret": ["passed", "passed"],
    "format-2/runs/changed-secret": ["failed"],
}


@pytest.fixture(params=["format-1", "format-2"])
def pinned(request):
    return HERE / request.param


@functools.cache
def surface():
    return runpy.run_path(str(HERE / "surface.py"))["surface"]()


def test_every_public_name_is_still_there(pinned):
    now = surface()
    then = json.loads((pinned / "surface.json").read_text())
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
                    yield from ((form["title"], key, choice) for choice in choices if choice)


@pytest.mark.parametrize("file", ["target", "plan", "known-bugs"])
def test_every_key_of_a_file_is_still_there(pinned, file):
    now = json.loads(support.command("schema", file, cwd=HERE).stdout)
    then = json.loads((pinned / "schemas" / f"{file}.json").read_text())
    assert set(keys_of(then)) - set(keys_of(now)) == set()


def keeps(now, then):
    """Whether `now` is `then`, but for keys that were added at any depth."""
    if isinstance(then, dict) and isinstance(now, dict):
        return all(key in now and keeps(now[key], value) for key, value in then.items())
    if isinstance(then, list) and isinstance(now, list):
        return len(now) == len(then) and all(map(keeps, now, then))
    return now == then


@pytest.mark.parametrize(
    "path",
    sorted(HERE.rglob(f"{store.FILE}*")),
    ids=lambda path: str(path.parent.relative_to(HERE)),
)
def test_a_history_opens_whole(path):
    """Each saved record is there, in order. Reading an old format may add records and fields."""
    history = store.read(path)
    rest = (json.loads(store.encode(record)) for record in (*history.records, *history.epilogue))
    saved = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    for number, line in enumerate(saved.splitlines(), start=1):
        then = json.loads(line)
        assert any(keeps(now, then) for now in rest), f"line {number} is lost or changed: {line}"


@pytest.mark.parametrize("run", REJUDGED)
def test_a_run_is_reported_as_saved_and_judged_again(tmp_path, run):
    def reported(*flags):
        done = support.command("report", HERE / run, *flags, "--out=out", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return results(tmp_path / "out")

    saved = results(HERE / run)
    for then, now in zip(saved, reported(), strict=True):
        assert [key for key in then if key not in now] == []
        # A report names its own copies of a run's files.
        for result in (then, now):
            result["message"] = re.sub(r"\S*(trials|baselines)/", r"\1/", result["message"])
        assert [key for key in then if key != "folder" and not keeps(now[key], then[key])] == []
    again = reported("--rejudge")
    assert [now["verdict"] for now in again] == REJUDGED[run]
    for then, now in zip(saved, again, strict=True):
        assert set(then["broken"]) <= set(now["broken"])


def results(run):
    return sorted(support.summary(run)["results"], key=lambda result: result["fault"])


@pytest.mark.cluster
def test_a_search_is_resumed(tmp_path, pinned):
    shutil.copytree(pinned / "search", tmp_path / "then")
    words = ["--version=sound", "--resume=then", "--out=now"]
    with support.exploring(tmp_path, pinned / "widgets", *words) as running:
        said = support.until(running, "trials")
        running.terminate()
        printed = running.communicate()[0]
    assert "0 findings" in printed
    then, now = (json.loads((tmp_path / n / "explore.json").read_text()) for n in ("then", "now"))
    # It does not say which code it tested.
    assert "none of its passes count" in said
    assert (then["done"] != [], now["done_earlier"]) == (True, 0)
