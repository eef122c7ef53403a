import pytest

from reconverge.comparison.end_state import Comparison, EndState
from reconverge.history import records as r

import support


def ending_with(*objects, undone=False, spec=None, marks=None):
    story = support.Story()
    if undone:
        armed = r.Armed(fault="f", family="user", text="", bounded=False, spec={"inject": "revert"})
        story.add(armed, r.Hit(t=0.1, fault="f", id=0), r.Switch(t=0.2, fault="f", on=False))
    for resource, name in (each.split("/") for each in objects):
        meta = {"name": name, "namespace": "trial-0", "uid": name}
        meta["annotations"] = {"a.test/revision": name[-1]} if resource == "requests" else marks
        story.write(1, "create", 201, group="", resource=resource, name=name)
        story.change(1.1, {"metadata": meta, "spec": spec or {}}, "ADDED", resource)
    return story.until(5, rest=2)


@pytest.mark.parametrize(
    ("usual", "ours", "differs"),
    [
        (["revisions/a-1"], ["revisions/a-3"], False),
        (
            ["revisions/a-1", "services/a-1"],
            ["revisions/a-2", "services/a-1", "services/a-2"],
            False,
        ),
        (["revisions/a-1", "services/a"], ["revisions/a-1"], True),
        (["services/a"], ["services/a", "services/b"], True),
        (["requests/a-1"], ["requests/a-1", "requests/a-2"], False),
        (["requests/a-1"], ["requests/a-1", "services/b"], True),
        (["requests/a-1", "jobs/a"], [], False),
        (["revisions/a-1", "services/a-1-private"], ["revisions/a-1"], False),
        (["services/a"], ["services/a", "persistentvolumeclaims/b"], False),
    ],
)
def test_the_objects_that_an_undone_change_may_leave(usual, ours, differs):
    comparison = Comparison([ending_with(*usual)] * 2, lambda _: False)
    assert any(comparison.differences(EndState(ending_with(*ours, undone=True)))) == differs
    assert any(comparison.differences(EndState(ending_with(*ours))))


@pytest.mark.parametrize(
    ("name", "field", "differs"),
    [
        ("jobs/a", "parallelism", False),
        ("persistentvolumeclaims/a", "storage", False),
        ("persistentvolumeclaims/a", "storageClassName", True),
        ("deployments/a", "replicas", True),
        ("deployments/a", "template.metadata.annotations.checksum", True),
    ],
)
def test_only_what_cannot_be_changed_back_may_keep_an_undone_edit(name, field, differs):
    comparison = Comparison([ending_with(name, spec={field: "1"})] * 2, lambda _: False)
    ours = EndState(ending_with(name, undone=True, spec={field: "2"}))
    assert any(comparison.differences(ours)) == differs


@pytest.mark.parametrize(("key", "differs"), [("input-hash", False), ("hashicorp.com/role", True)])
def test_an_objects_own_hash_may_differ_after_an_undone_edit(key, differs):
    comparison = Comparison([ending_with("secrets/a", marks={key: "x"})] * 2, lambda _: False)
    ours = EndState(ending_with("secrets/a", undone=True, marks={key: "y"}))
    assert any(comparison.differences(ours)) == differs


@pytest.mark.parametrize(
    ("has_revisions", "status", "differs"),
    [
        (True, {"latestRevision": "b"}, False),
        (False, {"latestRevision": "b"}, True),
        (True, {"size": "2"}, True),
        (False, {"lastScaleTime": "noon"}, False),
        (False, {"currentRevision": "b"}, False),
        (False, {"serial": "2"}, False),
        (False, {"serial": "none"}, True),
    ],
)
def test_the_fields_of_a_status_that_an_undone_change_may_leave(has_revisions, status, differs):
    usual = {"latestRevision": "a", "currentRevision": "a", "size": "1", "serial": "1"}
    objects = ["sets/a", *["revisions/r-1"] * has_revisions]
    baseline, ours = ending_with(*objects), ending_with(*objects, undone=True)
    baseline.of(r.Change)[0].object["status"] = usual
    ours.of(r.Change)[0].object["status"] = usual | status
    assert any(Comparison([baseline], lambda _: False).differences(EndState(ours))) == differs


@pytest.mark.parametrize(
    ("labels", "differs"),
    [({"revision": "1"}, False), ({"revision": "a"}, True), ({"size": "1"}, True)],
)
def test_a_label_can_mark_an_object_as_the_record_of_one_revision(labels, differs):
    baseline, ours = ending_with("runs/a"), ending_with(undone=True)
    baseline.of(r.Change)[0].object["metadata"]["labels"] = labels
    assert any(Comparison([baseline], lambda _: False).differences(EndState(ours))) == differs
