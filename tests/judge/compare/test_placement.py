"""A field may name another node or zone only if it follows its pod there."""

import pytest

from reconverge.judge.compare.end_state import Comparison, EndState
from reconverge.judge.compare.excuses import Excuses
from reconverge.kube.resources import ZONE

from stories import Run, obj


def run(node, text, *, pod="web-0", **spec):
    """The pod is on `node`, and the target writes `text`."""
    made = Run()
    for number in "123":
        labels = {"labels": {ZONE: f"zone-{number}"}}
        made.store("nodes", obj(f"node-{number}", meta=labels), "EXISTING")
    made.store("pods", obj(pod, spec=spec), "ADDED")
    made.store("pods", obj(pod, spec=spec | {"nodeName": f"node-{node}"}), "MODIFIED")
    return made.create("configmaps", "a", data={"x": text}).end()


def differs(ours, *baselines):
    return any(Comparison(baselines, Excuses("same-end-state")).unexcused(EndState(ours)))


@pytest.mark.parametrize("form", ["node-{}", "zone-{}", "web-0 runs on node-{}."])
@pytest.mark.parametrize("usual", [(1, 1), (1, 2)])
def test_a_name_may_follow_its_pod(form, usual):
    assert not differs(run(3, form.format(3)), *(run(n, form.format(n)) for n in usual))


def test_it_may_follow_a_pod_whose_name_is_new_in_each_run():
    usual = (run(1, "node-1", pod=name) for name in ("web-b", "web-c"))
    assert not differs(run(3, "node-3", pod="web-a"), *usual)


@pytest.mark.parametrize(("named", "usual"), [(2, (1, 1)), (1, (1, 2))])
def test_it_may_not_name_a_node_that_the_pod_is_not_on(named, usual):
    assert differs(run(3, f"node-{named}"), *(run(n, f"node-{n}") for n in usual))


def test_the_rest_of_the_text_still_counts():
    assert differs(run(3, "down on node-3"), run(1, "up on node-1"), run(1, "up on node-1"))


@pytest.mark.parametrize(
    "pinning", [lambda name: {"nodeName": name}, lambda name: {"nodeSelector": {"host": name}}]
)
def test_a_node_that_somebody_chose_is_no_chance(pinning):
    assert differs(*(run(n, f"node-{n}", **pinning(f"node-{n}")) for n in (3, 1, 1)))
