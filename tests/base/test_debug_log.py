"""harness.log, -v, and what an error that we did not expect prints."""

import logging
import re
from pathlib import Path

import pytest

from reconverge import cli
from reconverge.base import debug_log
from reconverge.cli import schema
from reconverge.trial import listening

import support

_log = logging.getLogger("reconverge.test")


def test_a_secret_that_is_learnt_late_is_scrubbed_from_earlier_lines(tmp_path):
    secrets = []

    def scrub(text):
        return text.replace(secrets[0], "redacted") if secrets else text

    with debug_log.into(tmp_path, scrub):
        _log.info("the password is hunter2")
        secrets.append("hunter2")
    _log.info("after the trial")
    (line,) = (tmp_path / "harness.log").read_text().splitlines()
    assert line.endswith("reconverge.test: the password is redacted")


def test_an_unexpected_error_in_a_command_is_one_line_that_names_the_log(monkeypatch, capsys):
    monkeypatch.setattr(schema, "run", lambda given: {}["gone"])
    assert cli.main(["schema", "target"]) == 3
    said = re.fullmatch(
        r"reconverge: unexpected KeyError: 'gone'\. Its traceback is in (\S+)\n",
        capsys.readouterr().err,
    )
    log = Path(said[1])
    assert "Traceback (most recent call last)" in log.read_text()
    log.unlink()


def test_an_unexpected_error_in_a_trial_is_inconclusive_and_names_the_log(runner, monkeypatch):
    runner.baselines.of(support.case())
    monkeypatch.setattr(listening.ListeningProbe, "carry_out", lambda *_: {}["gone"])
    result = runner.run(support.case(what="write-conflict"))
    assert result.verdict == "inconclusive"
    assert re.search(r"unexpected KeyError: 'gone'\. .* \S+/harness\.log", result.message)
    assert "Traceback" not in result.message
    assert "Traceback" in (runner.folder / result.folder / "harness.log").read_text()


@pytest.mark.slow
def test_verbose_shows_live_what_the_trial_saves(tmp_path):
    words = ("check", str(support.WIDGETS), "--fault", "write-conflict", "--out", "run", "-v")
    done = support.command(*words, cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    (log,) = (tmp_path / "run/trials").glob("*/harness.log")
    lines = log.read_text().splitlines()
    assert len({line.split()[2] for line in lines}) > 3, "each module has a logger"
    assert lines[-1].partition("Z ")[2] in done.stdout + done.stderr
