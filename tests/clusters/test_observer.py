import threading
from types import SimpleNamespace

import pytest

from reconverge.clusters.observer import Observer, _Follower
from reconverge.kube.client import RefusedError
from reconverge.kube.resources import Resource, Resources


def widget(name, uid, version):
    return {"metadata": {"name": name, "uid": uid, "resourceVersion": version}}


@pytest.mark.parametrize("crd_was_edited", [True, False])
def test_an_expired_watch_is_trouble_unless_its_crd_was_edited(crd_was_edited):
    lists = [
        [widget("kept", "a", "1"), widget("edited", "b", "2"), widget("again", "c", "3")],
        [widget("kept", "a", "1"), widget("edited", "b", "4"), widget("again", "d", "5")],
    ]
    generations, seen, over = [1, 1 + crd_was_edited], [], threading.Event()

    class Watch(list):
        def stop(self):
            pass

    def watch(*_):
        if not lists:
            over.set()
            threading.Event().wait()
        return Watch([{"type": "ERROR"}])

    observer = SimpleNamespace(
        changed=threading.Condition(),
        listeners=[lambda change, _: seen.append((change.event, change.uid))],
        get=lambda *_: {"metadata": {"generation": generations.pop(0)}},
    )
    client = SimpleNamespace(
        call=lambda *_: {"items": lists.pop(0), "metadata": {"resourceVersion": "9"}}, watch=watch
    )
    resource = Resource("example.test", "v1", "widgets", "Widget", namespaced=True)
    follower = _Follower(observer, client, resource, lambda _: over.set())
    assert over.wait(30)
    assert (follower.failure is None) == crd_was_edited
    assert seen == [("DELETED", "c"), ("MODIFIED", "b"), ("ADDED", "d")] * crd_was_edited


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([widget("one", "a", "1")], [widget("one", "a", "1")], []),
        ([widget("one", "a", "1")], [widget("one", "a", "2")], [("MODIFIED", "a")]),
        ([widget("one", "a", "1")], [], [("DELETED", "a")]),
        ([], [widget("one", "a", "1")], [("ADDED", "a")]),
    ],
)
def test_a_change_is_heard_though_its_resource_is_followed_anew_just_then(before, after, expected):
    lists, seen = [before, after], []

    class SilentWatch(threading.Event):
        stop = threading.Event.set

        def __iter__(self):
            self.wait()
            return iter(())

    resource = Resource(
        "example.test", "v1", "widgets", "Widget", namespaced=True, verbs=("watch",)
    )
    client = SimpleNamespace(
        discover=lambda: Resources([resource]),
        call=lambda *_: {"items": lists.pop(0), "metadata": {"resourceVersion": "9"}},
        watch=lambda *_: SilentWatch(),
    )
    observer = Observer(client, seen.append)
    with observer.listening(lambda change, _: seen.append((change.event, change.uid))):
        observer.refresh()
        observer.refresh(anew=[resource.key])
        observer.close()
    assert seen == expected


def test_a_watch_that_is_turned_away_for_a_moment_goes_on_from_its_list():
    lists, seen, over = (
        [[widget("one", "a", "1")], [widget("one", "a", "2")]],
        [],
        threading.Event(),
    )
    refusals = [RefusedError("a watch", 429, "storage is (re)initializing")]

    class Watch:
        def stop(self):
            pass

        def __iter__(self):
            yield {"type": "MODIFIED", "object": widget("one", "a", "2")}
            over.set()
            threading.Event().wait()

    def watch(*_):
        if refusals:
            raise refusals.pop()
        return Watch()

    observer = SimpleNamespace(
        changed=threading.Condition(),
        listeners=[lambda change, _: seen.append((change.event, change.uid))],
        get=lambda *_: None,
    )
    client = SimpleNamespace(
        call=lambda *_: {"items": lists.pop(0), "metadata": {"resourceVersion": "1"}}, watch=watch
    )
    resource = Resource("example.test", "v1", "widgets", "Widget", namespaced=True)
    follower = _Follower(observer, client, resource, lambda _: over.set())
    assert over.wait(30)
    assert (follower.failure, seen) == (None, [("MODIFIED", "a")])
