"""Which requests a fault touches, and how many."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconverge.faults.injector import Injector
from reconverge.faults.plan import read_fault
from reconverge.faults.rules import Match, PullMatch
from reconverge.history import records as r
from reconverge.history.recorder import Recorder

VERBS = st.sampled_from([*r.READS, *r.WRITES])
REQUESTS = st.builds(
    r.Request,
    id=st.just(0),
    verb=VERBS,
    resource=st.sampled_from(["pods", "secrets", "leases", "events"]),
    subresource=st.sampled_from(["", "status"]),
    name=st.sampled_from(["a", "ab", "b"]),
)
PARTS = {
    "verb": VERBS | st.sampled_from(["read", "write"]),
    "subresource": st.sampled_from(["", "status"]),
    "name": st.sampled_from(["a", "a*", "b"]),
}


@given(REQUESTS)
def test_a_request_matches_its_own_description(request):
    keys = {key: getattr(request, key) for key in ("verb", "resource", "subresource", "name")}
    assert Match(**keys)(request)


@given(REQUESTS, st.fixed_dictionaries({}, optional=PARTS))
def test_a_match_is_all_of_its_parts_and_spares_leases_and_events(request, keys):
    parts = all(Match(**{key: value})(request) for key, value in keys.items())
    assert Match(**keys)(request) == (parts and request.resource in ("pods", "secrets"))


@given(REQUESTS)
def test_a_request_is_a_read_or_a_write(request):
    assert (
        sum(Match(verb=verb, resource=request.resource)(request) for verb in ("read", "write")) == 1
    )


@pytest.mark.parametrize("at_once", [False, True])
@given(st.lists(REQUESTS, max_size=12), st.integers(1, 3), st.integers(1, 3))
def test_a_fault_takes_its_count_from_the_nth_match_on(
    tmp_path_factory, at_once, requests, nth, count
):
    fault = read_fault(
        "error", {"status": 500, "match": {"verb": "write", "nth": nth}, "end": {"count": count}}
    )
    history = Recorder(tmp_path_factory.getbasetemp() / "matching.jsonl")
    for number, request in enumerate(requests):
        request.id = number

    async def send():
        injector = Injector(history, None, None, None)
        await injector.arm(fault)
        await injector.reach_step(1, 1)
        answers = [injector.answer(request, None) for request in requests]
        return await asyncio.gather(*answers) if at_once else [await answer for answer in answers]

    refused = [number for number, answer in enumerate(asyncio.run(send())) if answer]
    history.close()
    assert refused == [request.id for request in requests if request.writes][nth - 1 :][:count]
    assert [hit.id for hit in history.of(r.Hit)] == refused


@pytest.mark.parametrize(
    ("keys", "matches"),
    [
        ({"resource": "deployments"}, True),
        ({"resource": "deployments.apps"}, True),
        ({"resource": "deployments.other"}, False),
        ({"resource": "pods"}, False),
        ({"component": "other"}, False),
        ({"body": "jsonpath={.spec.replicas}=2"}, True),
        ({"body": "jsonpath={.spec.replicas}=3"}, False),
    ],
)
def test_a_match_by_resource_component_or_body(keys, matches):
    where = {"group": "apps", "resource": "deployments", "component": "ours"}
    request = r.Request(id=1, verb="update", body={"spec": {"replicas": 2}}, **where)
    assert Match(**keys)(request) == matches
    assert not Match(body="create")(r.Request(id=1, verb="get"))


@pytest.mark.parametrize(
    ("keys", "matches"),
    [
        ({}, True),
        ({"repository": "app*"}, True),
        ({"repository": "b"}, False),
        ({"endpoint": "blob"}, False),
    ],
)
def test_a_match_at_the_registry(keys, matches):
    assert PullMatch(**keys)(r.Pull(id=1, endpoint="manifest", repository="apple")) == matches


def test_a_match_in_words():
    match = Match(verb=["get", "list"], resource="pods", subresource="log", name="a")
    assert (match.describe(), Match().describe()) == ("get|list pods/log a", "any request")
