import os
import subprocess

import pytest

from reconverge.base.errors import BadInputError
from reconverge.reports import junit
from reconverge.reports.results import folder
from reconverge.reports.results.summary import Summary


def files(root):
    return {str(p.relative_to(root)): p.read_text() for p in root.rglob("*") if p.is_file()}


def put(root, name):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text('{"mine": 1}')


def a_run(root):
    put(root, "trials/a/history.jsonl")
    put(root, "clusters/embedded/etcd.log")
    Summary.begun().write(root)
    junit.write(Summary.begun(), root)


def test_two_runs_cannot_share_a_folder(tmp_path):
    with folder.taken(tmp_path), pytest.raises(BadInputError, match="another run is using"):
        folder.taken(tmp_path).__enter__()
    with folder.taken(tmp_path):
        pass


@pytest.mark.parametrize("beside_a_run", [False, True])
@pytest.mark.parametrize(
    "name",
    [
        *("summary.json", "junit.xml", "explore.json", "clusters/prod.yaml", "report/q3.txt"),
        *("trials/notes/a.txt", "baselines/a.csv", "findings/a.md", "allure-results/mine.txt"),
    ],
)
def test_the_users_files_are_neither_moved_nor_overwritten(tmp_path, name, beside_a_run):
    if beside_a_run:
        a_run(tmp_path)
    put(tmp_path, name)
    before = files(tmp_path)
    with pytest.raises(BadInputError, match=name.partition("/")[0]), folder.taken(tmp_path):
        pass
    assert files(tmp_path) == before


def test_an_earlier_run_is_moved_aside_and_other_files_stay(tmp_path):
    a_run(tmp_path)
    put(tmp_path, "notes.txt")
    with folder.taken(tmp_path):
        assert {path.name[:8] for path in tmp_path.iterdir()} == {"earlier-", "notes.tx"}


def test_a_folder_of_the_users_that_is_called_latest_stays(tmp_path):
    put(tmp_path, "latest/q3.txt")
    folder.point_latest_at(tmp_path / "run")
    assert list(files(tmp_path)) == [".gitignore", "latest/q3.txt"]


def test_pruning_keeps_the_newest_runs_and_whatever_is_the_users(tmp_path):
    ids = ["0", "0", os.getpid(), "0", "0"]
    runs = [tmp_path / f"2030010{day}-120000-{pid}" for day, pid in enumerate(ids, 1)]
    for run in runs:
        (run / "trials").mkdir(parents=True)
        os.utime(run, (2**32, 2**32))
    (runs[1] / "notes.txt").touch()
    (tmp_path / "gate.yaml").touch()
    assert folder.prune(tmp_path, keep=1) == [runs[0], runs[3]]
    assert sorted(tmp_path.iterdir()) == [runs[1], runs[2], runs[4], tmp_path / "gate.yaml"]


def test_git_ignores_the_runs_and_nothing_else(tmp_path):
    (run := folder.fresh_under(tmp_path / "reports")).mkdir(parents=True)
    folder.point_latest_at(run)
    for path in (run / "summary.json", tmp_path / "reports/gate.yaml"):
        path.touch()
    listing = "git init -q && git ls-files --others --exclude-standard"
    assert subprocess.check_output(listing, shell=True, cwd=tmp_path) == b"reports/gate.yaml\n"
