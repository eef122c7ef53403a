import tracemalloc

import pytest

from reconverge.history import logs
from reconverge.history.secrets import Secrets


@pytest.mark.parametrize("line", ["x" * 99 + "\n", "x" * 100], ids=["many lines", "one line"])
def test_a_long_log_is_saved_in_part_with_little_memory(tmp_path, line):
    (tmp_path / "saved").mkdir()
    with (tmp_path / "c.log").open("w") as log:
        log.write("first\n")
        for half in range(2):
            log.writelines(line * 10_000 for _ in range(100))
            log.write("\nlast\n" if half else "\npanic: in the middle\n")
    followed = logs.LogFolder(tmp_path)
    followed.stop()
    tracemalloc.start()
    followed.save(tmp_path / "saved", Secrets())
    followed.of_component("c", "c.log")
    panics = [text for _, _, text in followed.panics()]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    (tmp_path / "c.log").unlink()
    saved = (tmp_path / "saved" / "c.log").read_text()
    assert (panics, peak < 50 * 2**20, len(saved) < 6 * 2**20) == (
        ["panic: in the middle"],
        True,
        True,
    )
    assert saved.split("\n")[0].endswith(" first")
    assert saved.endswith(" last\n")
    assert "MB are left out" in saved


def test_a_key_that_lies_across_the_cut_is_not_saved_in_part(tmp_path):
    key = "-----BEGIN PRIVATE KEY-----\n" + "MIIEvQ\n" * 200 + "-----END PRIVATE KEY-----\n"
    (tmp_path / "saved").mkdir()
    (tmp_path / "c.log").write_text(key * 4000)
    followed = logs.LogFolder(tmp_path)
    followed.stop()
    followed.save(tmp_path / "saved", Secrets())
    assert "MIIEvQ" not in (tmp_path / "saved" / "c.log").read_text()
