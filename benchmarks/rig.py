"""What the benchmarks share."""

import contextlib
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import yaml

from reconverge.base.files import write_whole
from reconverge.clusters.choice import ClusterChoice
from reconverge.reports.results.result import Result
from reconverge.targets import target as targets
from reconverge.trial.case import Case
from reconverge.trial.runner import Runner

LAST_RELEASE = "0190c72"


def clone(commit: str, folder: Path) -> Path:
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", ".", folder], check=True)
    subprocess.run(["git", "checkout", "--quiet", commit], cwd=folder, check=True)
    return folder


def last_release() -> Path:
    """Its program, installed from this repository's history."""
    if not (folder := Path("reports", LAST_RELEASE).resolve()).exists():
        clone(LAST_RELEASE, folder)
    subprocess.run(["make", "--silent", ".venv/.ready"], cwd=folder, check=True)
    return folder / ".venv/bin/reconverge"


def kept(name: Path, measure: Callable[[], Any]) -> Any:
    """Measure once, so that a benchmark that takes hours can go on after an interruption."""
    path = Path(f"{name}.json")
    if not path.exists():
        write_whole(path, json.dumps(measure()))
    return json.loads(path.read_text())


@contextlib.contextmanager
def runner(cluster: str = "embedded", *, baselines: int = 2) -> Iterator[Runner]:
    clusters = ClusterChoice(cluster, os.environ.get("RECONVERGE_KIND_IMAGE"))
    with (
        tempfile.TemporaryDirectory() as run,
        Runner(Path(run), clusters, baselines=baselines) as running,
    ):
        yield running


def case(name: str | Path, plan: str = "none") -> Case:
    target = targets.load(name)
    workload = next(iter(target.spec.workloads))
    return Case(target, target.default_version, workload, target.plan(plan))


def variant(name: str, folder: Path, **keys: object) -> Path:
    """A copy of a bundled target, with some keys replaced."""
    path = targets.locate(name, Path())
    shutil.copytree(path.parent, folder, ignore=shutil.ignore_patterns("known-bugs.yaml"))
    (folder / path.name).write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | keys))
    return folder


def timed(running: Runner, what: Case) -> tuple[float, Result]:
    """A trial with no new break, and all of its time: with its cluster's start and its judging."""
    began = time.monotonic()
    result = running.run(what)
    if not isinstance(result, Result) or result.verdict not in ("passed", "known-bug"):
        raise SystemExit(f"the trial did not pass: {result}")
    return time.monotonic() - began, result


def suite(*words: str, out: Path) -> float:
    """The seconds that `reconverge suite` takes. What it prints goes beside its run."""
    argv = [Path(sys.executable).with_name("reconverge"), "suite", *words, f"--out={out}"]
    out.parent.mkdir(parents=True, exist_ok=True)
    began = time.monotonic()
    with Path(f"{out}.log").open("w") as log:
        subprocess.run(argv, stdout=log, stderr=log, check=False)
    return time.monotonic() - began


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def line(what: str, figure: str, goal: str, *, met: bool) -> None:
    print(f"| {what} | {figure} | {goal}{'' if met else ': **short**'} |", flush=True)
