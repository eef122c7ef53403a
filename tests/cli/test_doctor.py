import os

import support


def test_doctor_says_how_to_mend(tmp_path):
    done = support.command("doctor", cwd=tmp_path, env=os.environ | {"PATH": str(tmp_path)})
    assert done.returncode == 0
    assert "NO  kind           neither Docker nor Podman is installed. Install one." in done.stdout
