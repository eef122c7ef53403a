"""The rows of `make bench-mutants` on speed: a trial's processor time, and plans run a minute."""

import contextlib
import itertools
import json
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import mutated
import psutil

import rig

SEARCHED = {"knative-serving": "v0.44.0", "olm": "v0.24.0"}
_PLAN, _TRIALS = "write-error", 5


def _seconds_used(root: psutil.Process) -> float:
    total = 0.0
    for process in (root, *root.children(recursive=True)):
        with contextlib.suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def _a_trial(program: Path, operator: mutated.Operator, out: Path) -> float:
    return processor_time(program, operator.target(None, program), out, PATH=operator.path)


def processor_time(program: Path, target: Path, out: Path, **variables: str) -> float:
    """That of a trial's harness, cluster and target. The first trial is left out."""
    words = [target, f"--fault={_PLAN}", f"--repeat={_TRIALS + 1}", "-n0"]
    argv = [program, "check", *words, f"--out={tempfile.mkdtemp(dir=out)}"]
    env = os.environ | variables
    with psutil.Popen(argv, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as running:
        verdicts = (line for line in running.stderr if line.startswith(b"reconverge: ["))
        used = [_seconds_used(running) for _ in itertools.islice(verdicts, _TRIALS)]
        running.terminate()
        running.communicate()
    return (used[-1] - used[0]) / (_TRIALS - 1)


def of_a_trial(programs: list[Path], operators: list[mutated.Operator], out: Path) -> None:
    """Both releases run side by side, so that they meet the same load."""

    def measure() -> list[float]:
        with ThreadPoolExecutor(2 * len(programs)) as pool:
            asked = [
                [pool.submit(_a_trial, p, operator, out) for p in programs]
                for operator in operators
            ]
        return [sum(pair[side].result() for pair in asked) / len(asked) for side in (0, 1)]

    now, then = rig.kept(out / "a-trial", measure)
    figure = f"{now:.1f} s, which is {now / then:.2f} times"
    print(f"| Processor time of a trial | {figure} | {then:.1f} s | half |", flush=True)


def _plans_a_minute(program: Path, target: str, budget: str, out: Path) -> float:
    words = [target, f"--version={SEARCHED[target]}", f"--budget={budget}", f"--out={out}"]
    with Path(f"{out}.log").open("w") as log:
        subprocess.run([program, "explore", *words], stdout=log, stderr=log, check=False)
    saved = json.loads((out / "explore.json").read_text())
    if saved["stopped"]:
        raise SystemExit(f"the search stopped: {saved['stopped']}")
    ran = sum(counts["tried"] - counts["proved_nothing"] for counts in saved["coverage"].values())
    return 60 * ran / saved["seconds"]


def of_a_search(programs: dict[str, Path], budget: str, out: Path) -> None:
    for target in SEARCHED:
        rates = []
        for side, program in programs.items():
            run = out / f"{target}-{side}"
            rates.append(rig.kept(run, partial(_plans_a_minute, program, target, budget, run)))
        now, then = rates
        figure = f"{now:.0f}, which is {now / then:.1f} times"
        print(f"| Plans run a minute on {target} | {figure} | {then:.0f} | twice |", flush=True)
