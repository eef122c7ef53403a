import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconverge.kube import conditions

POD = {
    "metadata": {"generation": 2, "labels": {"app.kubernetes.io/name": "web", "tier": "gold"}},
    "spec": {"replicas": 3, "paused": False},
    "status": {
        "conditions": [
            {"type": "Ready", "status": "True", "reason": "Fine"},
            {"type": "Old", "status": "True", "observedGeneration": 1},
        ]
    },
}


@given(st.text("ab=!,() in", max_size=12), st.booleans())
def test_any_selector_is_refused_or_can_be_asked(text, fields):
    with contextlib.suppress(ValueError):
        assert conditions.selector(text, fields=fields)(POD) in (True, False)


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("condition=Ready", True),
        ("condition=ready=false", False),
        ("condition=Old", False),
        ("jsonpath={.spec.replicas}=3", True),
        ("jsonpath='{.spec.paused}'=false", True),
        ("jsonpath={.spec.absent}", False),
        (r"jsonpath={.metadata.labels.app\.kubernetes\.io/name}=web", True),
        ('jsonpath={.status.conditions[?(@.type=="Ready")].reason}=Fine', True),
    ],
)
def test_conditions_mean_what_they_do_to_kubectl(text, holds):
    assert conditions.parse(text)(POD) == holds


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("tier=gold,!x", True),
        ("tier!=gold", False),
        ("tier in (a, gold)", True),
        ("x notin (a)", True),
        ("x", False),
    ],
)
def test_label_selectors(text, holds):
    assert conditions.selector(text)(POD) == holds


@given(
    st.sampled_from(["", "condition=", "jsonpath={", "jsonpath={.a"]),
    st.text(".[]{}?@=()'\"a1*\\ ", max_size=12),
)
def test_any_condition_is_refused_or_can_be_asked(prefix, rest):
    with contextlib.suppress(ValueError):
        assert conditions.parse(prefix + rest)(POD) in (True, False)
