"""Which requests a fault touches, and how many."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconverge.faults.injector import Injector
from reconverge.faults.plan import read_fault
from reconverge.faults.rules import CallMatch, Match, PodMatch, PullMatch, ReplicaMatch
from reconverge.history import records as r
from reconverge.history.recorder import Recorder

from stories import deposed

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


CALLS = [("db", "GET", "/a"), ("db", "POST", "/a/1"), ("dns", "PUT", "/b"), ("db", "", "")]


@pytest.mark.parametrize(
    ("keys", "matched", "words"),
    [
        ({}, "GET POST PUT", "a call to a service"),
        ({"service": "db"}, "GET POST", "a call to db"),
        ({"method": "write"}, "POST PUT", "write to a service"),
        ({"method": ["get", "PUT"]}, "GET PUT", "get|PUT to a service"),
        ({"path": "/a/*"}, "POST", "a call /a/* to a service"),
    ],
)
def test_a_match_at_a_service(keys, matched, words):
    match = CallMatch(**keys)
    calls = (r.ServiceCall(id=0, service=s, method=m, path=p) for s, m, p in CALLS)
    assert [call.method for call in calls if match(call)] == matched.split()
    assert match.describe() == words


@pytest.mark.parametrize(
    ("keys", "matched", "words"),
    [
        ({}, ["a-1", "b-1"], "pods"),
        ({"name": "a-*"}, ["a-1"], "pods a-*"),
        ({"name": "*-1"}, ["a-1", "b-1"], "pods *-1"),
        ({"selector": "app=b"}, ["b-1"], "pods app=b"),
    ],
)
def test_a_match_of_pods_takes_only_those_on_a_node(keys, matched, words):
    match = PodMatch(**keys)
    pods = [
        {"metadata": {"name": name, "labels": {"app": name[0]}}, "spec": {"nodeName": node}}
        for name, node in (("a-1", "n"), ("a-2", ""), ("b-1", "n"))
    ]
    assert [pod["metadata"]["name"] for pod in pods if match(pod)] == matched
    assert match.describe() == words


@pytest.mark.parametrize(
    ("keys", "matched", "words"),
    [
        ({}, [("widgets", 0), ("widgets", 1), ("alone", 0)], "the target"),
        ({"component": "alone"}, [("alone", 0)], "alone"),
        ({"leader": True}, [("widgets", 1)], "the leader"),
        ({"leader": True, "component": "alone"}, [], "the leader of alone"),
    ],
)
def test_a_match_of_replicas_takes_a_leader_only_if_it_has_a_standby(keys, matched, words):
    story = deposed(3).write(3, component="alone", resource="leases", group="coordination.k8s.io")
    for component, instance in (("widgets", 0), ("widgets", 1), ("alone", 0)):
        story.add(r.Lifecycle(component=component, instance=instance, event="started"))
    match = ReplicaMatch(**keys)
    assert (match.among(story.until(9)), match.describe()) == (matched, words)


def test_a_patch_without_metadata_is_matched_by_its_condition():
    body = {
        "status": {"observedGeneration": 1, "conditions": [{"type": "Ready", "status": "True"}]}
    }
    assert Match(body="condition=Ready")(r.Request(id=1, verb="patch", body=body))


def test_a_match_names_each_of_its_resources():
    assert Match(resource=["pods", "jobs"]).describe() == "pods|jobs"


@pytest.mark.parametrize(("name", "matches"), [("*", False), ("lock", True)])
def test_a_leader_lock_in_a_configmap_is_matched_only_by_its_name(name, matches):
    request = r.Request(id=1, verb="update", resource="configmaps", name="lock", on_lock=True)
    assert Match(resource="configmaps", name=name)(request) == matches
