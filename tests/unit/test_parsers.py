"""The parsers that we wrote: durations, conditions, request paths and watch streams."""

import contextlib
import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconverge.base.durations import seconds
from reconverge.kube import conditions
from reconverge.proxies.api_wire import WatchFrames, parse_request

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


@pytest.mark.parametrize(("text", "value"), [(30, 30), ("30", 30), ("300ms", 0.3), ("1m30s", 90)])
def test_durations(text, value):
    assert seconds(text) == pytest.approx(value)


@pytest.mark.parametrize("text", ["", "-1s", "1d", True, None, float("nan"), "s"])
def test_what_is_no_duration(text):
    with pytest.raises(ValueError, match="not a duration"):
        seconds(text)


@given(st.text("019.hms -e", max_size=9) | st.floats() | st.integers())
def test_any_duration_is_refused_or_is_a_time(text):
    with contextlib.suppress(ValueError):
        assert 0 <= seconds(text) < math.inf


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


@pytest.mark.parametrize(
    ("method", "path", "query", "named"),
    [
        ("GET", "/api/v1/pods", {}, ("list", "pods", "", "", "")),
        ("GET", "/api/v1/namespaces/a", {}, ("get", "namespaces", "", "a", "")),
        ("PUT", "/api/v1/namespaces/a/finalize", {}, ("update", "namespaces", "", "a", "finalize")),
        (
            "PATCH",
            "/apis/apps/v1/namespaces/a/deployments/b/scale",
            {},
            ("patch", "deployments.apps", "a", "b", "scale"),
        ),
        (
            "GET",
            "/api/v1/pods",
            {"watch": "1", "fieldSelector": "metadata.name=b"},
            ("watch", "pods", "", "b", ""),
        ),
        ("DELETE", "/api/v1/namespaces/a/pods", {}, ("deletecollection", "pods", "a", "", "")),
        ("GET", "/version", {}, ("get", "", "", "", "")),
    ],
)
def test_requests_are_named_as_the_authorizer_names_them(method, path, query, named):
    found = parse_request(1, method, path, query)
    assert (found.verb, found.key, found.namespace, found.name, found.subresource) == named


@given(st.lists(st.sampled_from(["api", "apis", "v1", "namespaces", "watch", "status", "x", ""])))
def test_any_path_can_be_named(parts):
    assert parse_request(1, "GET", "/" + "/".join(parts), {}).describe()


@given(st.lists(st.text(max_size=8), max_size=6), st.integers(1, 9), st.booleans())
def test_events_survive_any_chunking(texts, size, protobuf):
    bodies = [json.dumps(text).encode() for text in texts]
    events = [len(body).to_bytes(4) + body if protobuf else body + b"\n" for body in bodies]
    stream = b"".join(events)
    frames = WatchFrames("application/vnd.kubernetes.protobuf" if protobuf else "application/json")
    chunks = (stream[at : at + size] for at in range(0, len(stream), size))
    assert [frame for chunk in chunks for frame in frames.feed(chunk)] == events
