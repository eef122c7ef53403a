import json

from hypothesis import given
from hypothesis import strategies as st

from reconverge.proxies.api_wire import WatchFrames


@given(st.lists(st.text(max_size=8), max_size=6), st.integers(1, 9), st.booleans())
def test_events_survive_any_chunking(texts, size, protobuf):
    bodies = [json.dumps(text).encode() for text in texts]
    events = [len(body).to_bytes(4) + body if protobuf else body + b"\n" for body in bodies]
    stream = b"".join(events)
    frames = WatchFrames("application/vnd.kubernetes.protobuf" if protobuf else "application/json")
    chunks = (stream[at : at + size] for at in range(0, len(stream), size))
    assert [frame for chunk in chunks for frame in frames.feed(chunk)] == events
