"""Changes that a user undoes: the target must end as if they had not been made."""

import pytest
import yaml

from reconverge.base.errors import BadInputError
from reconverge.history import records as r

import support

EDIT = {"inject": "revert", "object": "widgets/one", "with": {"spec": {"size": 2}}}
CREATED_EDITED = EDIT | {"start": {"step": 1}}


def sizes(history):
    children = (c for c in history.of(r.Change) if c.identity[::2] == ("configmaps", "one"))
    return [(c.event, c.object["data"]["size"]) for c in children]


@pytest.mark.parametrize(
    ("fault", "seen"),
    [
        (EDIT, [("ADDED", "1"), ("MODIFIED", "2"), ("MODIFIED", "1")]),
        (CREATED_EDITED, [("ADDED", "2"), ("MODIFIED", "1")]),
        (
            {"inject": "recreate", "object": "widget/one"},
            [("ADDED", "1"), ("DELETED", "1"), ("ADDED", "1")],
        ),
    ],
)
def test_a_sound_target_follows_the_change_and_ends_as_usual(runner, fault, seen):
    assert sizes(support.recovered(runner, fault)) == seen


@pytest.mark.parametrize(
    ("defect", "fault"), [("only-grows", EDIT), ("ignores-edits", CREATED_EDITED)]
)
def test_a_target_that_keeps_the_edit_fails(runner, tmp_path, defect, fault):
    result = runner.run(support.case(support.widgets(tmp_path, defect=defect), fault))
    assert (result.verdict, "configmaps/one .data.size is 2, not 1" in result.message) == (
        "failed",
        True,
    )


def test_an_entry_is_taken_back_out_of_a_map_that_the_workload_leaves_empty(runner, tmp_path):
    crd = yaml.safe_load((support.widgets(tmp_path) / "crd.yaml").read_text())
    spec = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    spec["properties"]["flags"] = {"type": "object", "additionalProperties": {"type": "string"}}
    (tmp_path / "crd.yaml").write_text(yaml.safe_dump(crd))
    widget = yaml.safe_load((tmp_path / "widget.yaml").read_text())
    widget["spec"]["flags"] = {}
    (tmp_path / "widget.yaml").write_text(yaml.safe_dump(widget))
    edit = CREATED_EDITED | {"with": {"spec": {"flags": {"fast": "yes"}}}}
    result = runner.run(support.case(tmp_path, edit))
    assert result.verdict == "passed", result.message


def test_an_edit_that_cannot_be_taken_back_blames_nobody(runner, tmp_path):
    crd = yaml.safe_load((support.widgets(tmp_path) / "crd.yaml").read_text())
    spec = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    spec["x-kubernetes-validations"] = [{"rule": "self.size >= oldSelf.size"}]
    (tmp_path / "crd.yaml").write_text(yaml.safe_dump(crd))
    for fault in (EDIT, CREATED_EDITED):
        result = runner.run(support.case(tmp_path, fault))
        assert result.verdict == "inconclusive"
        assert "refuses to take the edit back" in result.message


@pytest.mark.parametrize(
    ("keys", "said"),
    [({"object": "widgets"}, "names no object"), ({"start": "startup"}, "between steps")],
)
def test_mistakes(keys, said):
    with pytest.raises(BadInputError, match=said):
        support.plan(EDIT | keys)


def test_an_edit_of_a_secret_is_taken_back_and_is_not_saved(runner, tmp_path):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s-{namespace}"}}
    steps = yaml.safe_load(support.GOOD_TARGET)["workloads"]["create"]
    first = {"apply": secret | {"stringData": {"pin": "old"}}}
    target = support.widgets(tmp_path, workloads={"create": [first, *steps]})
    edit = EDIT | {"object": "secrets/s-{namespace}", "with": {"stringData": {"pin": "q7zq"}}}
    result = runner.run(support.case(target, edit))
    changes = support.saved(runner, result).of(r.Change)
    old, new, last = (c.object["data"]["pin"] for c in changes if c.resource == "secrets")
    assert (result.verdict, old == last != new) == ("passed", True), result.message
    assert "q7zq" not in (runner.folder / result.folder / "history.jsonl").read_text()


@pytest.mark.slow
def test_an_object_is_created_again_as_the_workload_last_had_it(runner, tmp_path):
    steps = [{"apply": "widget.yaml"}, {"patch": "widgets/one", "with": {"spec": {"size": 2}}}]
    steps.append({"wait": "widgets/one", "for": "jsonpath={.status.size}=2"})
    folder = support.widgets(tmp_path, workloads={"create": steps})
    result = runner.run(support.case(folder, {"inject": "recreate", "object": "widget/one"}))
    assert result.verdict == "passed", result.message
