import pytest

from reconverge.comparison.end_state import Comparison, Difference, EndState, _records_the_past
from reconverge.history import records as r

import support
from stories import READY, Run, ending, making, obj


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
        (["revisions/a-1", "revisions/b-1"], ["revisions/a-1"], False),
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


def differences(ours, *baselines, ignored=lambda _: False):
    found = Comparison(baselines, ignored).differences(EndState(ours))
    return [(each.path, each.expected, each.actual) for each in found]


@pytest.mark.parametrize(
    ("usual", "ours", "differs"), [("a", "", True), ("ab", "a", True), ("a", "ab", False)]
)
def test_an_undone_change_may_leave_more_volumes_but_not_fewer(usual, ours, differs):
    def claims(names, stem, **keys):
        return ending_with(*(f"persistentvolumeclaims/{stem}{each}" for each in names), **keys)

    found = differences(claims(ours, "z", undone=True), claims(usual, "x"), claims(usual, "y"))
    assert any(path == "" for path, _, _ in found) == differs


def test_after_an_undone_change_a_numbered_targets_revision_may_be_any():
    baseline = ending_with("sets/a", "requests/r-1")
    ours = ending_with("sets/a", "requests/r-1", undone=True)
    for history, revision in ((baseline, "a"), (ours, "b")):
        history.of(r.Change)[0].object["status"] = {"revision": revision}
    assert differences(ours, baseline) == []


def test_a_message_after_trouble_is_excused_behind_a_condition_that_no_baseline_has():
    def reporting(*conditions):
        return obj("a", status={"conditions": list(conditions)})

    story = making(reporting({"type": "Ready", "status": "False", "reason": "Upset"}))
    synced = {"type": "Synced", "status": "True"}
    story.change(2, reporting(synced, READY | {"message": "back"}), resource="configmaps")
    assert differences(story.until(40, rest=3), ending(reporting(READY))) == []


def test_a_condition_without_a_type_is_compared_like_any_item():
    usual, ours = (ending(obj("a", status={"conditions": [{"status": each}]})) for each in "ab")
    assert differences(ours, usual) == [(".status.conditions[0].status", "a", "b")]


@pytest.mark.parametrize(
    ("members", "found"),
    [
        ({"m-c": {"up": "1", "at": "2"}, "m-all": "2"}, []),
        ({"m-c": {"up": "2", "at": "1"}, "m-all": "2"}, [".data.m-c.at", ".data.m-c.up"]),
        ({"m-c": {"up": "1", "at": "2"}, "m-all": "2", "other": "1"}, [".data.other"]),
        ({"m-c": {"up": "1", "at": "2"}, "m-d": "2"}, [".data.m-d", ".data.m-all"]),
        ("none", [".data", ".data.m-a.at", ".data.m-a.up", ".data.m-all"]),
    ],
)
def test_a_key_that_each_run_makes_up_is_known_by_its_stem(members, found):
    baselines = (
        ending(obj("a", data={name: {"up": "1", "at": "2"}, "m-all": "2"}))
        for name in ("m-a", "m-b")
    )
    assert [path for path, _, _ in differences(ending(obj("a", data=members)), *baselines)] == found


def test_a_key_with_another_stem_does_not_stand_for_a_made_up_one():
    *baselines, ours = (ending(obj("a", data={name: "1"})) for name in ("m-a", "m-b", "other"))
    assert differences(ours, *baselines)


@pytest.mark.parametrize("names", [("m-ab1", "m-ab2", "m-c"), ("m-AB1", "m-AB2", "m-C")])
def test_letters_that_made_up_keys_share_by_chance_are_no_part_of_their_stem(names):
    *baselines, ours = (ending(obj("a", data={name: "1"})) for name in names)
    assert differences(ours, *baselines) == []


@pytest.mark.parametrize(
    "place", [lambda v: {"x": v}, lambda v: {"data": {"x": v}}, lambda v: {"x": {"y": {"z": v}}}]
)
def test_a_key_that_only_some_baselines_have_may_hold_another_value(place):
    def having(fields):
        return ending(obj("a", **fields))

    assert differences(having(place("2")), having(place("1")), having({})) == []


def test_a_key_that_only_some_baselines_have_may_hold_other_keys():
    ours, *baselines = (ending(obj("a", **f)) for f in ({"x": {"z": "1"}}, {"x": {"y": "1"}}, {}))
    assert differences(ours, *baselines) == []


def test_a_missing_field_is_named_as_the_first_baseline_has_it():
    assert differences(ending(obj("a")), ending(obj("a", x="1"))) == [(".x", "1", "absent")]


LEASES = "leases.coordination.k8s.io"


def with_a_lease(*verbs, early=False, name="x", meta=None, **keys):
    run = Run().ask("create", LEASES, name, status=201, **keys)
    run.story.records[-1].name = "x"
    run.store(LEASES, obj("x", meta=meta, spec={"holder": verbs}), "ADDED")
    for verb in verbs:
        run.ask(verb, LEASES, "x")
    next(each for each in run.story.records if isinstance(each, r.Phase)).t = 5 * early
    return run.end()


@pytest.mark.parametrize(
    ("history", "is_left"),
    [
        (with_a_lease(), True),
        (with_a_lease(name=""), True),
        (with_a_lease("delete"), True),
        (with_a_lease("update", meta={"generateName": "x-"}), True),
        (with_a_lease("update"), False),
        (with_a_lease(early=True), False),
        (with_a_lease(dry_run=True), False),
    ],
)
def test_a_lease_that_is_no_leader_lock_counts_by_being_there(history, is_left):
    assert differences(history, Run().end()) == [("", "0", "x")] * is_left
    assert not is_left or differences(history, with_a_lease()) == []


def test_a_leader_lock_in_a_configmap_is_not_compared():
    def holding(holder):
        story = making(obj("lock"))
        locked = obj("lock", data={"holderIdentity": holder})
        return story.change(2, locked, resource="configmaps").until(9, rest=3)

    assert differences(holding("a"), holding("b")) == []


def test_what_a_service_held_before_the_trial_is_not_compared():
    def holding(size):
        return Run().store(f"db{r.IN_SERVICE}", obj("a", size=size), "EXISTING").end()

    assert differences(holding("a"), holding("b")) == []


def test_a_resource_is_ignored_by_its_plural_and_the_others_are_still_compared():
    def run(size, *more):
        made = (
            Run().create("sets.a.test", "a", size=size, other=size).create("zones", "a", size=size)
        )
        for resource in more:
            made.create(resource, "b")
        return made.end()

    ignored = ("parts", "sets.size").__contains__
    assert differences(run("2", "parts.a.test"), run("1"), ignored=ignored) == [
        (".other", "1", "2"),
        (".size", "1", "2"),
    ]


def test_an_object_of_the_set_up_that_a_baseline_deletes_is_not_taken_as_unchanged():
    def run(deletes):
        began = Run().store("pods", obj("p"), "EXISTING")
        return (began.delete("pods", "p") if deletes else began).end()

    assert differences(run(False), run(True)) == [("", "0", "p")]


def test_a_condition_that_only_the_first_baseline_has_is_not_news():
    synced = {"type": "Synced", "status": "True"}
    usual, ours = (
        ending(obj("a", status={"conditions": [synced | {"reason": each}]})) for each in "ab"
    )
    assert differences(ours, usual) == [(".status.conditions[Synced].reason", "a", "b")]


@pytest.mark.parametrize("key", ["resourceVersion", "nodeName"])
def test_where_a_pod_runs_and_the_version_in_a_reference_are_not_compared(key):
    assert differences(ending(obj("a", ref={key: "a"})), ending(obj("a"))) == []


@pytest.mark.parametrize(("resource", "may"), [("controllerrevisions.apps", True), ("pods", False)])
def test_after_an_undone_change_fewer_revisions_with_generated_names_may_be_left(resource, may):
    fewer = Difference((resource, "trial-0", ""), "", "2", "none", None)
    assert _records_the_past(fewer, set(), ("r-1",)) == may


def test_a_condition_of_the_set_up_that_only_the_baseline_changes_is_a_difference():
    def having(status):
        return obj("a", status={"conditions": [READY | {"status": status}]})

    story = support.Story().change(0, having("False"), "EXISTING", "configmaps")
    story.write(1, group="", resource="configmaps", name="a")
    baseline = story.change(1, having("True"), resource="configmaps").until(5, rest=2)
    (found,) = Comparison([baseline], lambda _: False).differences(EndState(ending()))
    assert (found.expected, found.actual) == ("True", "False")


def test_objects_after_a_missing_one_are_still_compared():
    found = differences(ending(obj("b", size=2)), ending(obj("a"), obj("b", size=1)))
    assert found == [("", "1", "none"), (".size", "1", "2")]


def test_a_finalizer_is_known_by_its_name_and_an_empty_value_is_no_field():
    ours = ending(obj("a", meta={"finalizers": ["b", "a"]}, note=""))
    found = differences(ours, ending(obj("a", meta={"finalizers": ["a"]})))
    assert found == [(".metadata.finalizers[b]", "absent", "present")]
