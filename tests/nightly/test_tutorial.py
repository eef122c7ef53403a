"""The tutorial's files and commands, as its page gives them."""

import re
import shlex

from reconverge.base import bundled

import support

BLOCK = re.compile(r"(?:^`(\S+)`:\n\n)?^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def test_the_tutorial_leads_to_a_finding_and_to_its_fix(tmp_path):
    printed, runs = "", []
    for name, language, text in BLOCK.findall((bundled.ROOT / "docs/tutorial.md").read_text()):
        if name:
            (tmp_path / name).write_text(text)
        elif language == "sh":
            program, *words = shlex.split(text, comments=True)
            done = support.command(*words, cwd=tmp_path)
            printed = done.stdout + done.stderr
            assert (program, done.returncode) == ("reconverge", "exits with 1" in text), printed
            runs += [support.summary(tmp_path / "reports/latest")] if "check" in words else []
        else:
            assert text in printed

    before, after = ({r["fault"]: r["verdict"] for r in run["results"]} for run in runs)
    assert {plan for plan, verdict in before.items() if verdict != "passed"} == set(after)
    assert set(after.values()) == {"passed"}
