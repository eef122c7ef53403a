"""A later run takes an earlier one's baselines, but only while their inputs are the same."""

import pytest

from reconverge.clusters.choice import ClusterChoice
from reconverge.results import folder
from reconverge.targets import release
from reconverge.trial.kept_baselines import KeptBaselines
from reconverge.trial.runner import Runner

import support


def new_run(target, name):
    (run := target / "reports" / name).mkdir(parents=True)
    folder.point_latest_at(run)
    return run


def inputs(target, name):
    case, run = support.case(target), new_run(target, name)
    fetched = release.fetch(case.target, case.version, run / folder.BUILDS)
    return KeptBaselines(run).inputs(case, fetched, ClusterChoice("embedded").pick(case.needs))


def test_a_second_run_records_no_baseline(tmp_path):
    case, began = support.case(support.widgets(tmp_path)), []
    for name in ("first", "second"):
        with Runner(new_run(tmp_path, name), ClusterChoice("embedded")) as runner:
            began.append([each.header.started for each in runner.baselines.of(case).values()])
    assert began[0] == began[1]
    assert not (runner.folder / "clusters").exists()


def test_a_changed_file_variable_or_build_is_another_input(tmp_path, monkeypatch):
    outside = tmp_path / "outside.txt"
    outside.write_text("1")
    target = support.widgets(tmp_path / "target", build=["sh", "build.sh", "{build}"])
    (target / "build.sh").write_text(f'cat {outside} > "$1/made"')
    seen = [inputs(target, "a"), inputs(target, "b")]
    (target / "widget.yaml").write_text((target / "widget.yaml").read_text().replace("1\n", "1 \n"))
    seen.append(inputs(target, "c"))
    monkeypatch.setenv("DEFECT", "forgets")
    seen.append(inputs(target, "d"))
    outside.write_text("2")
    seen.append(inputs(target, "e"))
    assert (seen[0] == seen[1], len({*seen}), all(seen)) == (True, 4, True)


@pytest.mark.parametrize(
    "keys",
    [
        {"run": {"command": ["sh", "-c", "widgets"]}},
        {"run": {"command": ["widgets"], "network": "host"}},
        {"run": {"command": ["widgets", "--config=../other/crd.yaml"]}},
        {"run": {"command": ["widgets"], "env": {"PYTHONPATH": ".."}}},
        {"setup": [{"run": ["true"]}]},
        {"versions": {"a": {"go": ["./controller"], "setup": [{"run": ["true"]}]}}},
        {"setup": [{"apply": "../other/crd.yaml"}]},
        {"setup": [{"apply": str(support.WIDGETS / "crd.yaml")}]},
    ],
)
def test_none_is_kept_if_it_rests_on_something_that_we_cannot_follow(tmp_path, keys):
    support.widgets(tmp_path / "other")
    assert inputs(support.widgets(tmp_path / "target", **keys), "a") == ""


def test_none_is_kept_if_a_link_leads_out_of_the_folder(tmp_path):
    (support.widgets(tmp_path / "target") / "config").symlink_to(support.WIDGETS)
    assert inputs(tmp_path / "target", "a") == ""
