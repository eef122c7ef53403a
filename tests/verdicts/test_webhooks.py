"""A target's webhook has to come back, whether a step or only the last probe needs it."""

import sys

import pytest

from reconverge.faults import credentials

import support

pytestmark = [pytest.mark.verdicts, pytest.mark.slow]

SOUND = ["sh", "-c", f"exec {sys.executable} server.py"]
ONLY_ONCE = ["sh", "-c", f"mkdir {{namespace}} && exec {sys.executable} server.py; exec sleep 600"]
SOONER = {"name": "keeps-listening", "within": "8s", "reason": "It restarts within a second."}


@pytest.mark.parametrize(
    ("start", "contract"), [({"step": 1}, "converges"), ("done", "keeps-listening")]
)
@pytest.mark.parametrize("command", [SOUND, ONLY_ONCE], ids=["it comes back", "it does not"])
def test_a_webhook_after_a_crash(runner, tmp_path, *, command, start, contract):
    killed = {"inject": "kill", "match": {"component": "webhook"}, "start": start}
    folder = support.hooked(tmp_path, command, more_contracts=[SOONER])
    result = runner.run(support.case(folder, killed))
    right = ("passed", []) if command is SOUND else ("failed", [contract])
    assert (result.verdict, result.broken) == right, result.message
    assert command is SOUND or "webhook" in result.message


@pytest.mark.parametrize(
    ("words", "broken"), [([], []), (["reads-once"], ["converges"])], ids=["reloads", "does not"]
)
def test_a_webhook_after_its_certificate_is_renewed(runner, tmp_path, monkeypatch, words, broken):
    # It reads its files at each handshake or never, so it needs no minute to do so.
    monkeypatch.setattr(credentials, "_OVERLAP", 1.0)
    folder = support.hooked(tmp_path, [sys.executable, "server.py", *words])
    result = runner.run(support.case(folder, {"inject": "renew-certificate"}))
    assert (result.verdict, result.broken) == ("failed" if broken else "passed", broken)
