import itertools
import threading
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


def test_a_slow_disk_holds_up_no_record(tmp_path):
    history, disk_is_free = Recorder(tmp_path / "history.jsonl"), threading.Event()
    history.listen_later(lambda _: disk_is_free.wait(60), r.Header)
    history.add(Story().records[0])
    history.add(r.Request(id=1, verb="get"))
    assert b'"request"' not in (tmp_path / "history.jsonl").read_bytes()
    disk_is_free.set()
    history.close()
    assert len(store.read(tmp_path / "history.jsonl").of(r.Request)) == 1


@pytest.mark.parametrize(("last_check_is_over", "kept"), [(True, [1]), (False, [1, 2, 3])])
def test_the_last_check_blocks_no_proxy_and_sees_all_that_is_kept(
    tmp_path, last_check_is_over, kept
):
    history, asked = Recorder(tmp_path / "history.jsonl"), itertools.count(1)

    def until():
        number = next(asked)
        with ThreadPoolExecutor(1) as proxy:
            proxy.submit(history.add, r.Request(id=number, verb="get")).result(timeout=60)
        return history.now() + 60 if number == 2 and not last_check_is_over else None

    history.finish_when(until)
    history.close()
    assert [request.id for request in history.of(r.Request)] == kept


def test_a_history_that_reaches_its_limit_ends_in_trouble(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "MOST_RECORDS", 5)
    history = recorder.Recorder(tmp_path / "history.jsonl")
    for number in range(20):
        history.add(r.Request(id=number, verb="get"))
    assert len(history.of(r.Request)) == 5
    with pytest.raises(HarnessError, match="which is the limit"):
        history.pause(60)
    history.close()
