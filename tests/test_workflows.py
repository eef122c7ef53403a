"""The GitHub workflows are valid."""

import re
import subprocess

import pytest

from reconverge.base import bundled
from reconverge.programs import conda


@pytest.mark.programs
def test_the_workflows_pass_actionlint(tmp_path):
    theirs = tmp_path / "reconverge.yml"
    theirs.write_text(
        re.search(r"```yaml\n(.*?)```", (bundled.ROOT / "docs/ci.md").read_text(), re.S)[1]
    )
    program = conda.install("actionlint", ["actionlint ==1.7.12"]) / "actionlint"
    files = [theirs, *bundled.ROOT.glob(".github/workflows/*")]
    done = subprocess.run([program, *files], cwd=bundled.ROOT, capture_output=True, check=False)
    assert (len(files), done.returncode) == (6, 0), done.stdout
