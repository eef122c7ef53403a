"""The keys `data` and `images`, and the contracts that come with them."""

import pytest

from reconverge.base.errors import BadInputError
from reconverge.clusters.choice import ClusterChoice
from reconverge.targets.image_spec import ImageSpec, stand_in_for

import support

DATA = {"write": ["put", "{value}"], "read": ["get"]}
NAMES = ("docker.io/redis", "docker.io/library/redis:6", "ghcr.io/a/b", "app:1")


@pytest.mark.parametrize(
    ("reference", "name"),
    [
        ("redis", "docker.io/redis"),
        ("docker.io/library/redis:7-alpine", "docker.io/redis"),
        ("redis:6", "docker.io/library/redis:6"),
        ("ghcr.io/a/b:1", "ghcr.io/a/b"),
        ("ghcr.io/a/b-exporter:1", None),
        ("quay.io/a/b:1", None),
        (f"ghcr.io/a/b@sha256:{'0' * 64}", None),
        ("app:1", None),
    ],
)
def test_an_image_stands_in_for_its_tag_or_else_for_any(reference, name):
    images = {own: ImageSpec(programs=(own,)) for own in NAMES}
    assert stand_in_for(reference, images) is images.get(name)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"data": DATA | {"write": ["put", "1"]}}, r"data\.write.*Put \{value\} in it"),
        ({"data": DATA | {"primary": ["ask"]}}, r"data\.primary.*Put \{member\} in it"),
        ({"data": DATA, "cluster": {"node": "simulated"}}, r"cluster\.node.*`node: true`"),
        ({"images": {"redis": {"conda": "redis-server"}}}, "docker.io/library/redis"),
        ({"images": {"a:1": {"from": "b:1", "user": 5}}}, "either `from`"),
        (
            {"contracts": [{"name": "quiesces", "drop": True, "reason": "r", "faults": "pod-kil"}]},
            "pod-kill",
        ),
        ({"contracts": [{"name": "takes-writes", "within": "9s"}]}, "Add `reason`"),
    ],
)
def test_a_mistake_is_named_with_its_fix(tmp_path, keys, said):
    with pytest.raises(BadInputError, match=f"target.yaml.*{said}"):
        support.case(support.widgets(tmp_path, **keys))


@pytest.mark.parametrize(
    ("keys", "added"),
    [
        ({"data": DATA}, {"keeps-writes", "takes-writes"}),
        (
            {"data": DATA | {"primary": ["{member}"]}},
            {"keeps-writes", "takes-writes", "one-primary"},
        ),
        ({"cluster": {"node": "simulated"}}, {"pods-answer"}),
    ],
)
def test_contracts_come_with_what_a_target_has(tmp_path, keys, added):
    plain, own = support.case(), support.case(support.widgets(tmp_path, **keys))
    assert dict(own.contracts.chosen).keys() - dict(plain.contracts.chosen).keys() == added
    assert own.needs.node == ("data" in keys)


@pytest.mark.parametrize(("fault", "is_dropped"), [("pod-lose-volume", True), ("pod-kill", False)])
def test_an_entry_can_be_limited_to_a_kind_of_fault(tmp_path, fault, is_dropped):
    entry = {"name": "no-duplicates", "drop": True, "reason": "r", "faults": "pod-lose-volume"}
    case = support.case(support.widgets(tmp_path, more_contracts=[entry]), {"inject": fault})
    assert ("no-duplicates" in case.contracts.dropped) == is_dropped


def test_workers_take_kind(tmp_path):
    needs = support.case(support.widgets(tmp_path, cluster={"workers": 2})).needs
    assert needs.node
    assert "the embedded cluster has one node" in ClusterChoice("embedded").why_not(needs)
