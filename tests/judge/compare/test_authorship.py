import itertools

import pytest

from reconverge.history import records as r
from reconverge.judge.compare.authorship import Authorship, Roles

from stories import Run, making, obj
from support import Story

WIDGET = ("widgets.example.test", "trial-0", "one")


def widget(version, size, notes=""):
    meta = {"name": "one", "namespace": "trial-0", "uid": "u1", "resourceVersion": version}
    return {"metadata": meta, "spec": {"size": size}, "status": {"notes": notes}}


@pytest.mark.parametrize(
    ("beside_a_step", "changed", "is_the_targets"),
    [
        (True, widget("2", 3), False),
        (False, widget("2", 3), True),
        (True, widget("2", 2, "seen"), True),
    ],
)
def test_a_write_that_is_answered_with_a_steps_version_did_not_make_that_change(
    beside_a_step, changed, is_the_targets
):
    story = Story().change(1, widget("1", 2), "ADDED").change(2.2, changed)
    story.add(
        r.Request(t=2.1, id=1, verb="patch", group="example.test", resource="widgets", name="one"),
        r.Reply(t=2.3, id=1, status=200, stored=200, uid="u1", resource_version="2"),
    )
    if beside_a_step:
        step = r.Step(t=2, number=1, action="patch", text="", objects=(WIDGET,))
        story.add(step, r.StepEnd(t=2.25, number=1, outcome="done"))
    history = story.until(9)
    assert Authorship(history).is_the_targets(history.of(r.Change)[-1]) == is_the_targets


def test_a_deletion_is_put_down_to_the_first_request_that_covers_it():
    story = Story().change(1, widget("1", 2), "ADDED").change(3, widget("2", 2), "DELETED")
    story.write(2, "deletecollection", name="", namespace="").write(2.5, "delete")
    story.records[-3].t = 2.9
    assert Authorship(story.until(9)).deleted["u1"][1].verb == "deletecollection"


@pytest.mark.parametrize(
    ("seen", "stored", "ours"), [(3, 200, True), (1, 200, False), (3, 300, False)]
)
def test_a_version_is_the_targets_only_if_its_write_came_first_and_was_stored(seen, stored, ours):
    story = Story().change(seen, widget("2", 3)).write(2, status=stored)
    story.records[-1].uid, story.records[-1].resource_version = "u1", "2"
    history = story.until(9)
    assert Authorship(history).is_the_targets(history.of(r.Change)[0]) == ours


MARKED = {"deletionTimestamp": "t"}


def test_an_eviction_is_a_deletion_by_the_target():
    run = Run().store("pods", obj("p"), "ADDED").ask("create", "pods", "p", subresource="eviction")
    history = (
        run.store("pods", obj("p", meta=MARKED), "MODIFIED")
        .store("pods", obj("p"), "DELETED")
        .end()
    )
    authorship, (_, marked, gone) = Authorship(history), history.lives["p"]
    assert authorship.deleted["p"][0] is marked
    assert [authorship.is_the_targets(change) for change in (marked, gone)] == [False, True]


def test_an_object_that_was_going_before_the_trial_shows_no_deletion():
    run = Run().ask("delete", "pods", "p").store("pods", obj("p", meta=MARKED), "EXISTING")
    assert Authorship(run.end()).deleted == {}


def test_what_was_there_before_the_trial_is_in_use_from_the_first():
    assert Authorship(Run().store("pods", obj("p"), "EXISTING").end()).published_at("p") == 0


@pytest.mark.parametrize(("levels", "in_use"), [(5, True), (6, False)])
def test_a_wait_puts_five_levels_of_its_objects_children_in_use(levels, in_use):
    run, names = Run(), ["one", *"abcdef"][: levels + 1]
    for owner, name in itertools.pairwise(names):
        run.store("pods", obj(name, owner=owner), "ADDED")
    assert bool(Authorship(run.ready().end()).published_at(names[-1])) == in_use


def test_an_owner_that_was_never_seen_ends_the_search():
    run = Run().store("pods", obj("p", owner="unseen"), "ADDED")
    assert Authorship(run.ready().end()).published_at("p") is None


def test_a_name_that_varies_between_runs_is_known_by_its_stem():
    objects = obj("a-b-1"), obj("a-b-2"), obj("c-3", meta={"generateName": "c-"})
    history = making(*objects).until(9)
    roles = Roles([making(objects[0]).until(9)])
    assert [roles.of(history, change)[1] for change in history.of(r.Change)] == [
        "a-b-1",
        "a-b-?",
        "c-*",
    ]
