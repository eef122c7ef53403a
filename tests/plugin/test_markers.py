import pytest

from reconverge.plugin import markers

import support


@pytest.mark.parametrize(
    ("target", "is_named", "tiers"),
    [
        ("kopf", False, {"smoke", "nightly", "release"}),
        ("kube-rs", False, {"nightly"}),
        ("kube-rs", True, {"smoke", "nightly", "release"}),
    ],
)
def test_a_target_that_is_nightly_only_is_in_other_tiers_only_by_name(
    pytestconfig, target, is_named, tiers
):
    marks = markers.of(pytestconfig, support.case(target), smoke=True, is_named=is_named)
    assert {mark.name for mark in marks} == {*tiers, target.replace("-", "_")}
