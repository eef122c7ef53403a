"""`check` of a small operator, against the first release on the same plans."""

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


def seconds(program: Path, source: Path, folder: Path) -> float:
    shutil.copytree(source / "fixtures" / TARGET, folder)
    subprocess.run([program, "suite", f"--target={folder}", "--fetch-only", "-qq"], check=True)
    argv = [program, "check", ".", "--workload=create", *(f"--fault={p}" for p in PLANS)]
    began = time.monotonic()
    done = subprocess.run(argv, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"{program} did not pass:\n{done.stdout}{done.stderr}")
    return time.monotonic() - began


def main() -> None:
    old, new = rig.first_release(), Path(sys.executable).with_name("reconverge")
    with tempfile.TemporaryDirectory() as scratch:
        then = seconds(old, old.parents[2], Path(scratch, "then"))
        now = seconds(new, Path(), Path(scratch, "now"))
    rig.line(
        f"`check` of {TARGET} under {len(PLANS)} plans, against {rig.FIRST_RELEASE}",
        f"{then / now:.1f} times as fast ({now:.0f} s, {then:.0f} s)",
        "2 times",
        met=then >= 2 * now,
    )


if __name__ == "__main__":
    main()
