"""What somebody else's webhook adds, and that the comparison overlooks nothing but that."""

import copy

import jsonpath
import pytest

from reconverge.history import records as r
from reconverge.kube import additions

import stories

POD = {"containers": [{"name": "app", "image": "app:1"}]}
SHAPES = {
    "a pod": {"spec": POD},
    "a template with no metadata": {"spec": {"template": {"spec": POD}}},
    "a CronJob": {"spec": {"jobTemplate": {"spec": {"template": {"metadata": {}, "spec": POD}}}}},
    "no pod at all": {"spec": {"template": "text"}},
}


def added(obj):
    for patch_for in (additions.label, additions.sidecar):
        obj = jsonpath.patch.apply(list(patch_for(obj)), copy.deepcopy(obj))
    return obj


@pytest.mark.parametrize("shape", SHAPES)
def test_an_addition_is_made_once(shape):
    changed = added(stories.obj("web", **SHAPES[shape]))
    assert changed["metadata"]["labels"] == {additions.LABEL: "true"}
    assert repr(changed).count(additions.SIDECAR) == (shape != "no pod at all")
    assert added(changed) == changed


@pytest.mark.parametrize(("image", "differs"), [("app:1", False), ("app:2", True)])
def test_the_targets_own_container_is_still_compared(image, differs):
    def run(change):
        thing = change({"metadata": {}, "spec": {"template": {"metadata": {}, "spec": POD}}})
        return stories.Run().create("deployments.apps", "web", spec=thing["spec"]).ready().end()

    def by_the_webhook(thing):
        changed = added(thing)
        changed["spec"]["template"]["spec"]["containers"][0]["image"] = image
        return changed

    contract = stories.contract("same-end-state")
    found = contract.differences(run(by_the_webhook), [run(lambda thing: thing)] * 2)
    assert bool(found) == differs


@pytest.mark.parametrize(
    ("effect", "synced", "is_let_pass"),
    [
        ("alters", "1-00ff00ff00ff", True),
        ("alters", "2-00ff00ff00ff", False),
        ("alters", "1-3808450260990577730", True),
        ("alters", "1-10737418240", False),
        ("alters", "1-", False),
        (None, "1-00ff00ff00ff", False),
    ],
)
def test_only_a_digest_may_differ_and_only_after_such_a_webhook(effect, synced, is_let_pass):
    run = stories.Run()
    run.add(r.Armed(fault="f", family="admission", text="f", spec={}, effect=effect))
    run.add(r.Hit(fault="f", id=0))
    usual = stories.Run().ready(synced="1-abcdef012345").end()
    contract = stories.contract("same-end-state")
    [difference] = contract.differences(run.ready(synced=synced).end(), [usual, usual])
    assert bool(difference.excuse) == is_let_pass


def test_a_pods_lost_resources_still_differ_where_its_class_may():
    def pod(resources, qos):
        run = stories.Run()
        run.add(r.Armed(fault="f", family="admission", text="f", spec={}, effect="alters"))
        run.add(r.Hit(fault="f", id=0))
        spec = {"containers": [{"name": "app", "resources": resources}]}
        return run.create("pods", "web", spec=spec, status={"qosClass": qos}).ready().end()

    usual = pod({"limits": {"memory": "1Gi"}}, "Guaranteed")
    found = stories.contract("same-end-state").differences(pod({}, "BestEffort"), [usual, usual])
    assert [each.path for each in found if each.excuse] == [".status.qosClass"]
    assert any("resources" in each.path for each in found if not each.excuse)
