import threading
from types import SimpleNamespace

import pytest

from reconverge.clusters.observer import _Follower
from reconverge.kube.resources import Resource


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
