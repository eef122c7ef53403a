"""Shards, Markdown and workflows."""

import re
import subprocess

from hypothesis import given
from hypothesis import strategies as st

from reconverge.base import bundled
from reconverge.plugin import shards
from reconverge.programs import conda
from reconverge.reports import markdown


@given(st.lists(st.floats(0.1, 100), min_size=5, max_size=60), st.integers(1, 5))
def test_shards_are_stretches_that_are_level_to_within_one_trial(weights, count):
    owners = shards.divide(weights, count)
    assert owners == sorted(owners)
    assert set(owners) == set(range(1, count + 1))
    for number in set(owners):
        load = sum(w for w, owner in zip(weights, owners, strict=True) if owner == number)
        assert load <= sum(weights) / count + max(weights) + 1e-6


def test_outside_text_stays_text_in_markdown():
    assert not set(markdown.text("a|b <img> [x](y) `c` @all\n# h")) & set("|<>[]`@\n")
    assert markdown.block("```\n<b>").startswith("````text\n")


def test_the_workflows_pass_actionlint(tmp_path):
    theirs = tmp_path / "reconverge.yml"
    theirs.write_text(
        re.search(r"```yaml\n(.*?)```", (bundled.ROOT / "docs/ci.md").read_text(), re.S)[1]
    )
    program = conda.install("actionlint", ["actionlint ==1.7.12"]) / "actionlint"
    files = [theirs, *bundled.ROOT.glob(".github/workflows/*")]
    done = subprocess.run([program, *files], cwd=bundled.ROOT, capture_output=True, check=False)
    assert (len(files), done.returncode) == (4, 0), done.stdout
