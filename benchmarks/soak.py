"""Many trials whose right verdicts are known, some with every core busy: `make soak`.

A bundled or adopted target must pass, or break on a bug that has been traced. A planted bug must
fail on its contract, and its sound twin must pass. The planted ones are repeated up to --trials.
"""

import argparse
import contextlib
import math
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import yaml

from reconverge.base import bundled, machine
from reconverge.clusters.choice import ClusterChoice
from reconverge.reports.results import summary
from reconverge.reports.results.result import Result

import adoption
import rig

sys.path.append("tests")
import planted

_CORES = machine.cores()
# The planted operator is light, and its trials mostly wait.
_MANY = min(3 * _CORES, ClusterChoice().room())
# It ends when its parent does, however that ends.
_SPIN = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: pass"
_SCENARIO = """
@pytest.mark.trial("{name}", plan="{plan}")
def test_{name}(trial):
    trial.run()
"""
PARTS = ("bundled", "adopted", "busy", "planted")


def write_twins(folder: Path) -> tuple[str, dict[str, str]]:
    """Return a file of scenarios, and the contract that each test of a planted bug breaks."""
    twins = {f"bug{n}": (bug, *rest) for n, (_, bug, _, *rest) in enumerate(planted.TWINS)}
    twins |= {f"sound{n}": twin for n, twin in enumerate(planted.SOUND)}
    folder.mkdir(parents=True, exist_ok=True)
    text = "import pytest\n"
    for name, (behaviours, faults, keys) in twins.items():
        planted.write_target(folder / name, behaviours, **keys)
        if not isinstance(plan := faults, str):
            plan, listed = f"{name}/plan.yaml", faults if isinstance(faults, list) else [faults]
            (folder / plan).write_text(yaml.safe_dump({"name": name, "faults": listed}))
        text += _SCENARIO.format(name=name, plan=plan)
    (path := folder / "test_twins.py").write_text(text)
    return str(path), {f"test_bug{n}": twin[0] for n, twin in enumerate(planted.TWINS)}


@contextlib.contextmanager
def cores_busy() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for _ in range(_CORES):
            spinning = subprocess.Popen([sys.executable, "-c", _SPIN], start_new_session=True)
            stack.callback(stack.enter_context(spinning).kill)
        yield


def rating(result: Result, broken_by: dict[str, str]) -> str:
    if result.verdict == "inconclusive":
        return "inconclusive"
    if contract := broken_by.get(result.test.partition("::")[2].partition("[")[0]):
        if result.verdict == "failed" and contract in result.broken:
            return "right"
        # A bug may fail on a second contract while a starved machine leaves its own undecided.
        undecided = any((c.name, c.outcome) == (contract, "unknown") for c in result.contracts)
        return "inconclusive" if undecided and result.verdict == "failed" else "wrong"
    return "wrong" if result.verdict == "failed" else "right"


def part(run: Path, words: list[str], broken_by: dict[str, str]) -> Counter[str]:
    rig.suite(*words, "--fetch-only", out=run.with_name("fetch"))
    with cores_busy() if run.name == "busy" else contextlib.nullcontext():
        seconds = rig.suite(*words, out=run)
    if not (found := summary.read(run)).finished:
        raise SystemExit(f"the run did not finish. See {run}.log")
    rated = [(rating(result, broken_by), result) for result in found.results]
    counts = Counter(word for word, _ in rated)
    print(f"{run.name}: {dict(sorted(counts.items()))} in {seconds / 60:.0f} min", flush=True)
    for word, result in rated:
        if word != "right":
            print(f"  {word}: {result.folder}: {result.message.partition(chr(10))[0]}", flush=True)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000, help="at least so many in all")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    operators = [name for name, keys in adoption.ADOPTED.items() if "files" not in keys]
    parser.add_argument("--operators", nargs="+", choices=operators, default=operators)
    parser.add_argument("-n", type=int, default=_MANY, help="the workers of the planted part")
    parser.add_argument("--out", type=Path, default=Path("reports/soak"))
    given, counts = parser.parse_args(), Counter[str]()
    twins, broken_by = write_twins(given.out / "twins")
    for name in given.parts:
        if name == "bundled":
            words = ["-m", "nightly", "-nauto"]
        elif name == "adopted":
            folders = (f"--target={adoption.adopt(operator)[0]}" for operator in given.operators)
            words = [str(bundled.SUITES / "test_conformance.py"), *folders, "-nauto"]
        elif name == "busy":
            words = [str(bundled.SUITES), twins, "-m", "smoke or stores", "-nauto"]
        else:
            each_time = len(planted.TWINS) + len(planted.SOUND)
            repeat = max(1, math.ceil((given.trials - counts.total()) / each_time))
            words = [twins, f"--repeat={repeat}", f"-n{given.n}"]
        counts += part(given.out / name, words, broken_by)
    wrong, doubtful, total = counts["wrong"], counts["inconclusive"], counts.total()
    print(f"{total} trials: {wrong} wrong (goal 0), {doubtful} inconclusive (goal: under 1%)")
    return int(bool(wrong) or doubtful >= total / 100)


if __name__ == "__main__":
    sys.exit(main())
