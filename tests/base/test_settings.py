"""--offline, and the scale of the time-outs. --no-pull is in tests/clusters/test_choice.py."""

import os
import re

import pytest

from reconverge.base import settings
from reconverge.base.errors import BadInputError

import support


@pytest.mark.parametrize(("words", "env"), [(["--offline"], {}), ([], {settings.OFFLINE: "1"})])
def test_offline_with_an_empty_cache_names_what_is_missing(tmp_path, words, env):
    env = os.environ | env | {"RECONVERGE_CACHE": str(tmp_path / "cache")}
    done = support.command("check", support.WIDGETS, "--fault=none", *words, cwd=tmp_path, env=env)
    assert done.returncode == 3
    assert re.search(r"get Kubernetes \S+ offline, and it is not in the cache", done.stdout)
    assert not (tmp_path / "cache/conda").exists()


@pytest.mark.slow
def test_offline_with_a_full_cache_runs(tmp_path):
    support.command("suite", "--target", support.WIDGETS, "--fetch-only", cwd=tmp_path)
    done = support.command("check", support.WIDGETS, "--fault=none", "--offline", cwd=tmp_path)
    assert done.returncode == 0, done.stdout


def test_time_outs_are_scaled(monkeypatch):
    monkeypatch.setenv("RECONVERGE_TIMEOUT_SCALE", "2.5")
    assert settings.scaled(10) == 25
    monkeypatch.setenv("RECONVERGE_TIMEOUT_SCALE", "slow")
    with pytest.raises(BadInputError, match="'slow' will not do"):
        settings.scaled(10)
