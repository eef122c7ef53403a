import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconverge.base.errors import BadInputError
from reconverge.history import store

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
    (tmp_path / "h").write_bytes(SAVED.replace(b'"format":3', b'"format":4'))
    with pytest.raises(BadInputError, match="Upgrade reconverge"):
        store.read(tmp_path / "h")
