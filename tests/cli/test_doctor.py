import os

import pytest

import support

pytestmark = [pytest.mark.cluster, pytest.mark.slow]


def test_doctor_says_what_to_fix(tmp_path):
    done = support.command("doctor", cwd=tmp_path, env=os.environ | {"PATH": str(tmp_path)})
    assert done.returncode == 0
    assert "NO  kind           neither Docker nor Podman is installed. Install one." in done.stdout
