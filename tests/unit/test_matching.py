"""Which requests a fault touches, and how many."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconverge.faults.injector import Injector
from reconverge.faults.plan import read_fault
from reconverge.faults.rules import Match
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
        await injector.reach_step(1)
        answers = [injector.answer(request, None) for request in requests]
        return await asyncio.gather(*answers) if at_once else [await answer for answer in answers]

    refused = [number for number, answer in enumerate(asyncio.run(send())) if answer]
    history.close()
    assert refused == [request.id for request in requests if request.writes][nth - 1 :][:count]
    assert [hit.id for hit in history.of(r.Hit)] == refused
