"""Recording, saving and opening a history."""

import copy
import gzip
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconverge.base.errors import BadInputError, HarnessError
from reconverge.history import logs, store
from reconverge.history import records as r
from reconverge.history.recorder import Recorder
from reconverge.history.secrets import Secrets
from reconverge.kube.expectation import Expectation

from stories import obj
from support import Story

HISTORY = Story().fault([1], 2).widget(1, False).write(2).wait(0, 3).until(4)
SAVED = "".join(store.encode(record) + "\n" for record in HISTORY.records).encode()


@pytest.mark.parametrize(
    ("name", "content"),
    [("h.jsonl", SAVED), ("h.jsonl.gz", gzip.compress(SAVED))],
    ids=["plain", "gzipped"],
)
def test_a_history_opens_as_it_was_saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert store.read(tmp_path / name).records == HISTORY.records


@given(st.integers(SAVED.index(b"\n") + 1, len(SAVED)))
def test_a_history_cut_anywhere_opens_to_its_last_whole_record(tmp_path_factory, size):
    path = tmp_path_factory.getbasetemp() / "cut.jsonl"
    path.write_bytes(SAVED[:size])
    assert store.read(path).records == HISTORY.records[: SAVED[:size].count(b"\n")]


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "h").write_bytes(SAVED.replace(b'"format":2', b'"format":3'))
    with pytest.raises(BadInputError, match="Upgrade reconverge"):
        store.read(tmp_path / "h")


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


def test_a_changed_secret_shows_as_changed_and_no_more(tmp_path):
    recorder = Recorder(tmp_path / "h")
    kept = [
        recorder.add(
            r.Change(event="MODIFIED", resource="secrets", object=obj("s", data={"k": value}))
        )
        for value in ("aHVudGVyMmh1bnRlcjI=", "aHVudGVyMmh1bnRlcjI=", "b3RoZXI=")
    ]
    recorder.trouble("the password is hunter2hunter2")
    recorder.close()
    first, same, other = (change.object["data"]["k"] for change in kept)
    assert first == same != other
    assert not any(
        text in (tmp_path / "h").read_text() for text in ("aHVudGVy", "hunter2", "b3RoZXI")
    )


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_trouble():
    recorder = Recorder(Path("/dev/full"))
    recorder.add(r.Phase(name="work"))
    with pytest.raises(HarnessError, match="the disk is full"):
        recorder.pause(60)
    recorder.close()


@pytest.mark.parametrize("value", ['pa"ssword123', "pässword123", "two\nlines of it"])
def test_a_secret_is_hidden_however_json_spells_it(tmp_path, value):
    recorder = Recorder(tmp_path / "h")
    recorder.secrets.learn(value)
    kept = recorder.add(r.Request(id=1, verb="create", body={"data": {"copy": value}}))
    recorder.close()
    assert kept.body["data"]["copy"].startswith("redacted:")


def test_an_expectation_still_fits_a_label_that_is_also_a_secret(tmp_path):
    recorder = Recorder(tmp_path / "h")
    recorder.secrets.learn("postgres")
    pod = {"metadata": {"name": "p", "labels": {"app": "postgres"}}}
    kept = recorder.add(r.Change(event="ADDED", resource="pods", object=pod))
    recorder.close()
    wanted = Expectation("pods", "create", selector="app=postgres")
    assert recorder.secrets.as_recorded(wanted).concerns(kept.object)


def test_a_secret_that_is_a_common_word_switches_no_contract_off(tmp_path):
    recorder = Recorder(tmp_path / "h")
    recorder.secrets.learn("postgres")
    settings = {"of": "postgresclusters/one", "for": "jsonpath={.spec.postgresUser}=postgres"}
    promise = recorder.add(r.ContractAdded(contract="never", settings=settings))
    step = r.Step(number=1, action="apply", text="apply postgres.yaml")
    baseline = Story().add(copy.copy(step)).until(1, rest=1)
    recorder.add(step)
    recorder.add(r.Phase(name="rest"))
    recorder.close()
    assert promise.settings["of"] == "postgresclusters/one"
    assert promise.settings["for"].startswith("jsonpath={.spec.postgresUser}=redacted:")
    assert recorder.ran_only_steps_of(baseline)


@pytest.mark.parametrize(
    "seen",
    ["a%26b%20hunter2", r"a\u0026b hunter2", "YSZiIGh1bnRlcjIK", {"data": {"name": "a&b hunter2"}}],
)
def test_a_secret_is_hidden_in_its_other_forms(seen):
    secrets = Secrets()
    secrets.learn("a&b hunter2")
    assert "redacted:" in str(secrets.scrub(seen))


def test_a_key_in_a_pods_log_is_hidden_though_each_line_has_a_time(tmp_path):
    clock, stamp = logs.LogFolder(tmp_path), "2026-01-01T00:00:00.5Z "
    clock.stop()
    lines = ["-----BEGIN PRIVATE KEY-----", "MIIEvQ", "-----END PRIVATE KEY-----", "after"]
    (tmp_path / "pod.log").write_text("==> c\n" + "".join(f"{stamp}{line}\n" for line in lines))
    (tmp_path / "saved").mkdir()
    clock.save(tmp_path / "saved", Secrets())
    saved = (tmp_path / "saved" / "pod.log").read_text()
    assert "MIIEvQ" not in saved
    assert saved.endswith(f"{stamp}after\n")
