"""The first commands, each from a fresh clone and an empty cache.

It takes 20 minutes, and 10 GB. It measures the last commit, and not the files as they are.
"""

import argparse
import json
import os
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import rig

COMMANDS = ("demo", "test", "e2e")


@dataclass
class Cold:
    minutes: float
    until_a_verdict: float
    gigabytes: float


def has_a_verdict(clone: Path) -> bool:
    summary = clone / "reports/latest/summary.json"
    return summary.exists() and bool(json.loads(summary.read_text())["results"])


def measure(name: str, out: Path) -> Cold:
    shutil.rmtree(out / name, ignore_errors=True)
    clone, cache = rig.clone("HEAD", out / name / "clone"), out / name / "cache"
    cache.mkdir()
    env = os.environ | {"RECONVERGE_CACHE": str(cache), "PIP_NO_CACHE_DIR": "1"}
    began, first = time.monotonic(), 0.0
    with (out / f"{name}.log").open("w") as log:
        argv = ["make", name]
        running = subprocess.Popen(argv, cwd=clone, env=env, stdout=log, stderr=log)
        while running.poll() is None:
            if not first and has_a_verdict(clone):
                first = time.monotonic() - began
            time.sleep(1)
    if running.returncode:
        raise SystemExit(f"`make {name}` failed. See {out / name}.log")
    minutes = (time.monotonic() - began) / 60
    size = int(subprocess.check_output(["du", "-sk", cache]).split()[0]) * 1024 / 10**9
    print(f"{name}: {minutes:.1f} min, {size:.1f} GB", flush=True)
    return Cold(minutes, first / 60, size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", help=f"by default, all of {', '.join(COMMANDS)}")
    parser.add_argument("--out", type=Path, default=Path("reports/cold"))
    given = parser.parse_args()
    found = {name: measure(name, given.out.resolve()) for name in given.commands or COMMANDS}

    def line(what: str, name: str, figure: str, unit: str, goal: float) -> None:
        if name in found:
            now = getattr(found[name], figure)
            rig.line(what, f"{now:.1f} {unit}", f"{goal:.1f} {unit}", met=now <= goal)

    line("`make demo`", "demo", "minutes", "min", 3)
    line("`make test`", "test", "minutes", "min", 5)
    line("`make e2e`, until its first verdict", "e2e", "until_a_verdict", "min", 5)
    line("The cache after `make e2e`", "e2e", "gigabytes", "GB", 5)


if __name__ == "__main__":
    main()
