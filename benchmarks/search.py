"""Whether `explore` finds the reported bugs by itself. Run it with `make bench-search`.

Each search gets a copy of the target without its plans and known bugs, and the bug's workload.
Afterwards the record is used to tell which finding, if any, is the bug.
"""

import argparse
import contextlib
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from reconverge.explore import state
from reconverge.explore.inquiry import REPLAYS
from reconverge.faults import plan as plans
from reconverge.targets import known_bugs
from reconverge.targets import target as targets
from reconverge.targets.known_bugs import KnownBug
from reconverge.targets.target import Target

_LOOK_EVERY = 2.0


def reported() -> Iterator[tuple[Target, KnownBug]]:
    """The first record of each upstream report."""
    for target in map(targets.load, targets.bundled_names()):
        first = {bug.link: bug for bug in reversed(target.bugs) if bug.link}
        yield from ((target, bug) for bug in reversed(first.values()))


def is_the_bug(finding: state.Finding, target: Target, bug: KnownBug, run: Path) -> bool:
    shows = any(f"{contract}:" in finding.message for contract in bug.contracts)
    if not shows or not any(symptom in finding.message for symptom in bug.symptom):
        return False
    if not any(
        other.symptom == bug.symptom and other.link != bug.link
        for other in target.bugs
        if other.contracts == bug.contracts
    ):
        return True
    # Two bugs that look the same are told apart by what brings them about.
    found = plans.load(next((run / finding.folder).glob("*.yaml")))
    return [f.inject for f in found.faults] == [f.inject for f in target.plan(bug.plan).faults]


def search(target: Target, bug: KnownBug, version: str, budget: str, run: Path) -> state.State:
    """It is stopped once the bug has been found and replayed."""
    with tempfile.TemporaryDirectory() as scratch, Path(f"{run}.log").open("w") as log:
        bare = Path(scratch, target.name)
        shutil.copytree(
            target.folder, bare, ignore=shutil.ignore_patterns("plans", known_bugs.FILE)
        )
        argv = [Path(sys.executable).with_name("reconverge"), "explore", bare, f"--out={run}"]
        argv += [f"--version={version}", f"--workload={bug.workload}", f"--budget={budget}"]
        with subprocess.Popen(argv, stdout=log, stderr=log) as running:
            while running.poll() is None:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    running.wait(_LOOK_EVERY)
                findings = state.read(run).findings if (run / state.FILE).exists() else []
                replayed = (f for f in findings if f.shrunk and f.replays[1] >= REPLAYS)
                if any(is_the_bug(f, target, bug, run) for f in replayed):
                    running.send_signal(signal.SIGTERM)
                    running.wait()
    if not (found := state.read(run)).trials:
        raise SystemExit(f"the search ran no trial. See {run}.log")
    return found


def row(target: Target, bug: KnownBug, version: str, found: state.State, run: Path) -> str:
    ours = [finding for finding in found.findings if is_the_bug(finding, target, bug, run)]
    cells = [f"not found in {found.trials} trials", "", ""]
    for best in sorted(ours, key=lambda finding: finding.confirmed_after_seconds)[:1]:
        replays = max(finding.replays for finding in ours)
        minutes = best.confirmed_after_seconds / 60
        cells = [
            best.faults,
            f"{best.confirmed_after_trials}, {minutes:.1f}",
            "{} of {}".format(*replays),
        ]
    names = [f"{target.name} {version}", bug.plan]
    return f"| {' | '.join([*names, *cells, str(len(found.findings) - len(ours))])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plans", nargs="*", help="only the bugs that these plans show")
    parser.add_argument("--side", choices=("affected", "fixed"), help="by default, both")
    parser.add_argument("--budget", default="10m")
    parser.add_argument("--out", type=Path, default=Path("reports/search"))
    given = parser.parse_args()
    print(
        "| Version | Bug, by its plan | Found under | Trials, minutes | Replays | Other findings |"
    )
    print("| --- " * 6 + "|", flush=True)
    for target, bug in reported():
        every = list(target.spec.versions)
        having = (v for other in target.bugs if other.link == bug.link for v in other.versions)
        later = every[max(map(every.index, having)) + 1 :]
        for side, versions in (("affected", bug.versions[:1]), ("fixed", later[:1])):
            if versions and given.side in (None, side) and bug.plan in (given.plans or [bug.plan]):
                run = given.out.resolve() / f"{bug.plan}-{side}"
                shutil.rmtree(run, ignore_errors=True)
                run.mkdir(parents=True)
                found = search(target, bug, versions[0], given.budget, run)
                print(row(target, bug, versions[0], found, run), flush=True)


if __name__ == "__main__":
    main()
