"""`check` of a small operator, against the first release on the same plans.

Each runs twice in one folder. The second time, this release has kept its baselines.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import rig

TARGET = "kopf"
# Those of the first release's catalogue that can touch it.
PLANS = (
    *("none", "api-latency", "api-outage", "crash-after-write", "stale-watch"),
    *("startup-read-error", "watch-cut", "watch-expired", "write-error", "write-throttled"),
)


def seconds(program: Path, source: Path, folder: Path) -> list[float]:
    shutil.copytree(source / "fixtures" / TARGET, folder)
    subprocess.run([program, "suite", f"--target={folder}", "--fetch-only", "-qq"], check=True)
    argv, took = [program, "check", ".", "--workload=create", *(f"--fault={p}" for p in PLANS)], []
    for _ in range(2):
        began = time.monotonic()
        done = subprocess.run(argv, cwd=folder, capture_output=True, text=True, check=False)
        took.append(time.monotonic() - began)
        if done.returncode:
            raise SystemExit(f"{program} did not pass:\n{done.stdout}{done.stderr}")
    return took


def main() -> None:
    old, new = rig.first_release(), Path(sys.executable).with_name("reconverge")
    with tempfile.TemporaryDirectory() as scratch:
        then = seconds(old, old.parents[2], Path(scratch, "then"))
        now = seconds(new, Path(), Path(scratch, "now"))
    rig.line(
        f"`check` of {TARGET} under {len(PLANS)} plans, against {rig.FIRST_RELEASE}",
        f"{then[0] / now[0]:.1f} times as fast ({now[0]:.0f} s, {then[0]:.0f} s); "
        f"run again, {then[1] / now[1]:.1f} times",
        "2 times",
        met=then[0] >= 2 * now[0],
    )


if __name__ == "__main__":
    main()
