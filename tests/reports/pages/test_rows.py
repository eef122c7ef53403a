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
    found = [is_well(dict(zip(("type", "status"), s.split("="), strict=True))) for s in states]
    assert found == [True, False, True, False, None]
