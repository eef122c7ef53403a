import os
import tracemalloc
from datetime import datetime

import pytest

from reconverge.base.errors import log_tail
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


def written_in_turn(tmp_path, *pieces):
    """Follow a log whose pieces are written a minute apart. Return the follower and the lines."""
    followed, log = logs.LogFolder(tmp_path), tmp_path / "c.log"
    followed.stop()
    followed.of_component("c", "c.log")
    for minute, piece in enumerate(pieces):
        with log.open("a") as file:
            file.write(piece)
        os.utime(log, (60 * minute, 60 * minute))
        followed._look()
    (tmp_path / "saved").mkdir()
    followed.save(tmp_path / "saved", Secrets())
    lines = (line.partition(" ") for line in (tmp_path / "saved/c.log").read_text().splitlines())
    return followed, [(datetime.fromisoformat(stamp).minute, said) for stamp, _, said in lines]


@pytest.mark.parametrize(
    "form",
    [
        "\x1b[32m{}\n\x1b[m",
        "\x1b[34m{}\n\x1b[0;39m",
        "\x1b[2m\x1b[0m\x1b[38;5;188m{}\x1b[39m\x1b[38;2;1;2;3m\x1b[0m\n",
        "\x1b[1m{}\r\n\x1b(B\x1b[m\x1b[K",
        "\x1b]8;;file:///main.rs\x1b\\{}\x1b]8;;\x07\n",
    ],
    ids=["log4j", "logback", "tracing and quarkus", "tput", "a link"],
)
def test_a_coloured_line_is_saved_as_text_at_the_time_of_that_text(tmp_path, form):
    _, saved = written_in_turn(tmp_path, *map(form.format, ["a [0m", "", "c"]))
    assert saved == [(0, "a [0m"), (1, ""), (2, "c")]


def test_a_panic_behind_a_colour_code_is_found_at_its_own_time(tmp_path):
    panic = 'Exception in thread "main" java.lang.Error'
    followed, _ = written_in_turn(tmp_path, f"\x1b[33mno {panic}\n\x1b[m", f"{panic}\n")
    assert [(moment.minute, text) for _, moment, text in followed.panics()] == [(1, panic)]


def test_colours_do_not_keep_a_secret_from_being_hidden(tmp_path):
    _, saved = written_in_turn(tmp_path, "\x1b[3mpassword\x1b[0m\x1b[2m=\x1b[0mo9wieUr73kd\n")
    assert "o9wieUr73kd" not in saved[0][1]


def test_the_ending_of_a_coloured_log_is_its_last_text(tmp_path):
    (tmp_path / "c.log").write_text("\x1b[31mERROR no CRD\n\x1b[m")
    assert logs.ending(tmp_path / "c.log") == "ERROR no CRD"
    assert log_tail(tmp_path / "c.log") == " Its log ends:\n    ERROR no CRD"


@pytest.mark.parametrize(
    ("error", "after"),
    [
        ("Error: no such host", "note: run with `RUST_BACKTRACE=1` to display a backtrace"),
        ("Caused by: java.io.IOException: closed", "\tat a.B.c(B.java:1)\n\t... 4 more"),
        ("E0102 03:04:05.000006 1 main.go:1] no lease", "I0102 03:04:05.1 1 main.go:2] bye"),
        ('{"level":"error","msg":"no lease"}', '{"level":"info","msg":"see --help"}'),
    ],
)
def test_the_ending_of_a_log_is_its_last_error_and_not_a_hint_after_it(tmp_path, error, after):
    (tmp_path / "c.log").write_text(f"ERROR an earlier one\n{error}\n{after}\n")
    assert logs.ending(tmp_path / "c.log") == error


def test_an_error_long_before_the_end_of_a_log_is_not_its_ending(tmp_path):
    (tmp_path / "c.log").write_text("ERROR long ago\n" + "all is well\n" * 100 + "bye\n")
    assert logs.ending(tmp_path / "c.log") == "bye"
