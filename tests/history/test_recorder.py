from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconverge.base.errors import HarnessError
from reconverge.history import recorder, store
from reconverge.history import records as r
from reconverge.history.recorder import Recorder

from support import Story


@given(st.lists(st.integers(0, 20), min_size=1, max_size=5))
def test_records_from_many_threads_are_saved_in_the_order_of_their_times(tmp_path_factory, counts):
    path = tmp_path_factory.getbasetemp() / "threads.jsonl"
    recorder = Recorder(path)
    recorder.add(Story().records[0])
    with ThreadPoolExecutor() as pool:
        for thread, count in enumerate(counts):
            recorder.add(r.Armed(fault=str(thread), family="errors", text=""))
            pool.submit(
                lambda t=thread, n=count: [
                    recorder.add(r.Hit(fault=str(t), id=i)) for i in range(n)
                ]
            )
    recorder.close()
    hits = store.read(path).of(r.Hit)
    assert [hit.t for hit in hits] == sorted(hit.t for hit in hits)
    for thread, count in enumerate(counts):
        assert [hit.id for hit in hits if hit.fault == str(thread)] == list(range(count))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_trouble():
    recorder = Recorder(Path("/dev/full"))
    recorder.add(r.Phase(name="work"))
    with pytest.raises(HarnessError, match="the disk is full"):
        recorder.pause(60)
    recorder.close()


def test_a_history_that_reaches_its_limit_ends_in_trouble(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "MOST_RECORDS", 5)
    history = recorder.Recorder(tmp_path / "history.jsonl")
    for number in range(20):
        history.add(r.Request(id=number, verb="get"))
    assert len(history.of(r.Request)) == 5
    with pytest.raises(HarnessError, match="which is the limit"):
        history.pause(60)
    history.close()
