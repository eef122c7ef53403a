"""A history's size follows what changed."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconverge.base.errors import HarnessError
from reconverge.history import deltas, recorder, store
from reconverge.history import records as r
from reconverge.history.recorder import Recorder
from reconverge.judge import verdict

from support import Story

LINES = [f"{n:08d} a line of configuration\n" for n in range(20_000)]
BLOB = "".join(LINES)
TEXTS = st.text() | st.lists(st.sampled_from(["".join(LINES[:40]), "x", ",", "é\n"])).map("".join)
DATA = st.recursive(
    st.none() | st.booleans() | st.integers(0, 1) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc\0"), inner),
    max_leaves=6,
)


@given(DATA, DATA)
def test_a_delta_gives_the_new_value_exactly(old, new):
    saved = json.loads(json.dumps(deltas.between(old, new)))
    assert json.dumps(deltas.applied(old, saved)) == json.dumps(new)


def config(data, event="MODIFIED"):
    meta = {"name": "index", "namespace": "trial-0", "uid": "u"}
    return r.Change(event=event, resource="configmaps", object={"metadata": meta, "data": data})


def recorded(path, versions, *later):
    history = Recorder(path)
    history.add(Story().records[0])
    for number, data in enumerate(versions):
        history.add(r.Request(id=number, verb="update", resource="configmaps", body={"data": data}))
        history.add(config(data, "MODIFIED" if number else "ADDED"))
    for record in later:
        history.add(record)
    history.finish()
    history.hide_late_secrets()
    history.close()
    return history


@pytest.mark.parametrize(
    "version",
    [
        lambda n: {"blob": f"{n}\n{BLOB}{n}"},
        lambda n: {"blob": BLOB.replace("\n", " ") + str(n)},
        lambda n: {line[:8]: line for line in LINES[n : n + 5000]},
    ],
    ids=["lines", "one line", "many keys"],
)
def test_a_rewritten_object_is_saved_once_and_read_back_whole(tmp_path, version):
    versions = list(map(version, range(6)))
    recorded(path := tmp_path / store.FILE, versions)
    assert path.stat().st_size < 2.2 * len(json.dumps(versions[0]))
    history = store.read(path)
    assert [change.object["data"] for change in history.of(r.Change)] == versions
    assert [request.body["data"] for request in history.of(r.Request)] == versions


def test_memory_is_bounded_and_no_contract_passes_on_what_was_abridged(tmp_path):
    versions = [{"blob": f"{n}\n{BLOB}"} for n in range(20)]
    settings = {"title": "mine", "of": ["configmaps"], "always": "true"}
    live = recorded(
        tmp_path / store.FILE, versions, r.ContractAdded(contract="mine", settings=settings)
    )
    for history in (live, store.read(tmp_path / store.FILE)):
        held = [change.object["data"] for change in history.of(r.Change)]
        assert (held[0], held[-1]) == (versions[0], versions[-1])
        assert sum(len(data["blob"]) for data in held) < 10 * len(BLOB)
        (judged,) = verdict.judge(history, [], []).contracts
        assert judged.outcome.status == "unknown"
        assert "8 MB" in judged.outcome.reason


def test_a_late_secret_is_hidden_though_a_delta_splits_it(tmp_path):
    versions = [{"blob": f"{BLOB}FAKE-value-{n}"} for n in range(3)]
    secret = {"metadata": {"name": "s", "uid": "s"}, "stringData": {"a": "FAKE-value-1"}}
    path = tmp_path / store.FILE
    recorded(path, versions, r.Change(event="ADDED", resource="secrets", object=secret))
    ends = [
        change.object["data"]["blob"][len(BLOB) :] for change in store.read(path).of(r.Change)[:3]
    ]
    assert [end[:12] for end in ends] == ["FAKE-value-0", ends[1][:12], "FAKE-value-2"]
    assert ends[1].startswith("redacted:")


def test_a_history_that_reaches_its_bytes_ends_in_trouble(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "MOST_BYTES", 10**6)
    history = recorded(tmp_path / store.FILE, [{"blob": letter * 400_000} for letter in "abcdef"])
    assert len(history.of(r.Change)) == 1
    with pytest.raises(HarnessError, match="MB of them, which is the limit"):
        history.raise_trouble()


def test_what_stood_at_the_end_stays_whole_though_it_is_replaced_afterwards(tmp_path):
    versions = [{"blob": f"{n}\n{BLOB}"} for n in range(20)]
    history = Recorder(tmp_path / store.FILE)
    for data in versions:
        history.add(config(data))
    history.finish()
    history.note(config({"blob": f"later\n{BLOB}"}))
    history.close()
    assert history.standing()[0].object["data"] == versions[-1]
