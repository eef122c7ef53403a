import asyncio
import json
from unittest import mock

from hypothesis import given
from hypothesis import strategies as st

from reconverge.history.records import Request
from reconverge.proxies.api_wire import WatchFrames
from reconverge.proxies.watch import WatchRelay


@given(st.lists(st.text(max_size=8), max_size=6), st.integers(1, 9), st.booleans())
def test_events_survive_any_chunking(texts, size, protobuf):
    bodies = [json.dumps(text).encode() for text in texts]
    events = [len(body).to_bytes(4) + body if protobuf else body + b"\n" for body in bodies]
    stream = b"".join(events)
    frames = WatchFrames("application/vnd.kubernetes.protobuf" if protobuf else "application/json")
    chunks = (stream[at : at + size] for at in range(0, len(stream), size))
    assert [frame for chunk in chunks for frame in frames.feed(chunk)] == events


def test_the_servers_own_error_is_passed_on_whatever_fault_is_on():
    error = json.dumps({"type": "ERROR", "object": {"metadata": {}, "code": 410}}).encode()
    injector, send = (
        mock.Mock(before_event=mock.AsyncMock(return_value="expired")),
        mock.AsyncMock(),
    )

    async def frames():
        yield error

    relay = WatchRelay(mock.Mock(), injector)
    asyncio.run(relay._relay(Request(id=1, verb="watch"), frames(), send, mock.AsyncMock()))
    send.assert_awaited_once_with(error)
