import os

import pytest

from reconverge.base import machine

V1 = ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us", "memory/memory.limit_in_bytes")


@pytest.mark.parametrize(
    ("files", "cores", "gigabytes"),
    [
        ({}, 64, 256),
        ({"cpu.max": "max 100000", "memory.max": "max"}, 64, 256),
        ({"cpu.max": "150000 100000", "memory.max": 2**32}, 2, 4),
        (dict(zip(V1, (-1, 100000, 2**63), strict=True)), 64, 256),
        (dict(zip(V1, (50000, 100000, 2**31), strict=True)), 1, 2),
    ],
)
def test_a_container_on_a_large_machine_has_only_its_limits(
    tmp_path, monkeypatch, files, cores, gigabytes
):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(machine, "CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sysconf", lambda _: 2**19)
    assert (machine.cores(), machine.memory()) == (cores, gigabytes * 2**30)
