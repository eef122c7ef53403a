import pytest

from reconverge.history import records as r
from reconverge.reports.pages import diffs, rows
from reconverge.reports.pages.timeline import is_well

from support import Story


def widget(version, **spec):
    meta = {"name": "one", "namespace": "trial-0", "uid": "u1", "resourceVersion": version}
    return {"metadata": meta, "spec": spec}


def write(story, t, body, status=200, *, version="", verb="update"):
    story.write(t, verb, status, body=body)
    story.records[-1].uid, story.records[-1].resource_version = ("u1" if version else ""), version
    return story


def in_lane(story, lane, logs=()):
    return [row for row in rows.of(story.until(9), logs) if row.lane == lane]


def test_only_the_write_that_made_a_change_shows_it():
    story = Story().change(1, widget("1", size=1), "ADDED").change(2.1, widget("2", size=2))
    for t in (2, 2.05, 3):
        write(story, t, widget("1", size=2), version="2")
    first, *others = in_lane(story, "writes")
    assert first.changed == [(".spec.size", "1", "2")]
    assert [(row.changed, row.note.endswith("It changed nothing.")) for row in others] == [
        (None, True)
    ] * 2
    assert [len(in_lane(story, lane)) for lane in ("objects", "others")] == [1, 1]


def test_a_refused_write_shows_what_it_would_have_changed():
    story = Story().change(1, widget("1", size=1, colour="red"), "ADDED")
    write(story, 2, widget("1", size=2), 500)
    write(story, 3, {"spec": {"size": 3}}, 409, verb="patch")
    assert [row.changed for row in in_lane(story, "writes")] == [
        [(".spec.size", "1", "2"), (".spec.colour", "red", "")],
        [(".spec.size", "1", "3")],
    ]


def test_a_diff_that_is_cut_says_so():
    found = diffs.between({}, {str(n): "x" for n in range(diffs.MOST_FIELDS + 7)})
    assert "7 more fields" in found[-1][0]


def test_reads_that_miss_watch_events_and_log_lines_belong_to_their_object():
    story = Story().change(1, widget("1"), "ADDED").write(2, "get", 404)
    story.add(r.Request(t=0.5, id=99, verb="watch", resource="widgets"))
    story.add(r.Delivery(t=1.1, id=99, happened=1, event="ADDED", name="one"))
    logs = [(3, "widgets", 'reconciling "trial-0/one".'), (4, "widgets", "someone else")]
    about = [[row.about for row in in_lane(story, lane, logs)] for lane in ("misses", "deliveries")]
    assert about == [[("widgets/one",)]] * 2
    assert [row.about for row in in_lane(story, "logs", logs)] == [("widgets/one",), ()]


def test_a_condition_is_coloured_by_what_it_means():
    states = ("Degraded=False", "Degraded=True", "Ready=True", "Ready=False", "Progressing=False")
    states += ("Installed=False", "MigrationInProgress=False")
    found = [is_well(dict(zip(("type", "status"), s.split("="), strict=True))) for s in states]
    assert found == [True, False, True, False, None, None, None]


def test_a_log_line_belongs_to_the_object_that_it_calls_name_dot_namespace():
    story = Story().change(1, widget("1"), "ADDED")
    logs = [(2, "c", "reconciling object.ref=Widget/one.trial-0"), (3, "c", "at none.trial-0")]
    assert [row.about for row in in_lane(story, "logs", logs)] == [("widgets/one",), ()]


@pytest.mark.parametrize(
    ("verb", "body"),
    [("patch", {"spec": {"size": 1}}), ("update", widget("2", size=1, colour="red"))],
)
def test_a_write_that_changed_nothing_does_not_get_the_change_of_another(verb, body):
    story = Story().change(1, widget("1", size=1), "ADDED")
    write(story, 2, body, version="2", verb=verb).change(2.1, widget("2", size=1, colour="red"))
    assert in_lane(story, "writes")[0].note.endswith("It changed nothing.")
    assert in_lane(story, "objects") == []


def test_an_apply_that_only_removes_a_field_is_the_targets():
    story = Story().change(1, widget("1", size=1, colour="red"), "ADDED")
    write(story, 2, {"spec": {"size": 1}}, version="2", verb="patch").records[-2].manager = "m"
    story.change(2.1, widget("2", size=1))
    assert in_lane(story, "writes")[0].changed == [(".spec.colour", "red", "")]


@pytest.mark.parametrize(("has_a_subresource", "more"), [(True, []), (False, [".status.seen"])])
def test_a_refused_update_shows_only_what_an_update_could_change(has_a_subresource, more):
    stored = widget("1", size=1) | {"status": {"seen": 2}}
    stored["metadata"]["generation"] = 2
    story = Story().change(1, stored, "ADDED")
    write(story, 2, widget("1", size=2) | {"status": {"seen": 1}}, 500)
    if has_a_subresource:
        story.write(3, subresource="status")
    assert [field for field, *_ in in_lane(story, "writes")[0].changed] == [".spec.size", *more]


def behind_a_watch(delivered_by):
    watch = {
        "verb": "watch",
        "group": "example.test",
        "resource": "widgets",
        "component": "widgets",
    }
    story = Story().add(r.Request(t=0.5, id=90, **watch), r.Request(t=7, id=91, **watch))
    story.add(r.Armed(fault="f", family="watch", text="silent"), r.Hit(t=1, fault="f", id=90))
    story.change(1, widget("1"), "ADDED").write(3).write(8.5).add(r.WatchEnd(t=7, id=90))
    given = {"event": "ADDED", "namespace": "trial-0", "name": "one", "resource_version": "1"}
    return story.add(*(r.Delivery(t=8, id=number, happened=8, **given) for number in delivered_by))


def test_an_event_that_a_silent_watch_swallowed_is_late_by_all_that_time():
    assert in_lane(behind_a_watch([91]), "deliveries")[0].text.endswith("7.0 s late")


@pytest.mark.parametrize("delivered_by", [[91], []])
def test_a_write_behind_a_watch_names_the_events_that_the_target_lacked(delivered_by):
    during, after = in_lane(behind_a_watch(delivered_by), "writes")
    assert "had not been given: ADDED widgets/one at 1.0 s." in during.note
    assert "had not been given" not in after.note
