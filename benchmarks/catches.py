"""How many planted bugs a plain `check` catches, beside the last release: `make bench-mutants`.

docs/figures.md has the method. It works in reports/mutants/COMMIT, and goes on from what is there.
mutants.tsv in that folder has what became of each mutant.
"""

import argparse
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import costs
import mutated

from reconverge.base import cores

import rig

OPERATORS = ("kuberay", "katib", "kro", "sealed-secrets", "spark-operator")
TUNED_ON = ("kuberay", "kro")
CAUGHT, BROKEN = "caught", "fails with no fault"
UNTRIGGERED, RECOVERED = "survived: no plan triggered it", "survived: the operator recovered"
UNCLEAR = "survived: a trial was inconclusive, or broke only as the original does"
# A run mostly waits, so many share the machine.
_AT_ONCE = 9
_NEXT_TO_START = threading.Lock()


def _wait_for_idle_cores() -> None:
    """Runs start one at a time, and only while those under way leave room."""
    with _NEXT_TO_START:
        idle = cores.IdleCores()
        while not idle.take_spare(2):
            time.sleep(cores.SAMPLE)
            idle.sample()


@dataclass
class SoundRun:
    """A plain `check` of an operator with no mutant switched on."""

    program: Path
    operator: mutated.Operator
    folder: Path
    has_a_budget: bool
    minutes: float = 0.0

    def run(self) -> None:
        def measure() -> float:
            _wait_for_idle_cores()
            began = time.monotonic()
            self._start(None, self.folder).wait()
            return (time.monotonic() - began) / 60

        self.minutes = rig.kept(self.folder, measure)
        if not any(result["verdict"] == "passed" for result in results(self.folder)):
            raise SystemExit(f"no trial of {self.operator.name} passed. See {self.folder}.log")

    @property
    def baselines(self) -> list[Path]:
        return sorted(path for path in self.folder.glob("baselines/*") if path.is_dir())

    @property
    def failures(self) -> list[dict]:
        return [result for result in results(self.folder) if result["verdict"] == "failed"]

    @property
    def not_reached(self) -> list[dict]:
        left_out = json.loads((self.folder / "summary.json").read_text())["left_out"]
        return [entry for entry in left_out if "budget" in entry["reason"]]

    def plans_for(self, mutant: mutated.Mutant) -> list[str] | None:
        """Those of its trials in which the mutant would differ. None if a baseline would too."""
        if any(mutant.id in mutated.triggered(baseline) for baseline in self.baselines):
            return None
        files = {path.stem: str(path) for path in self.folder.glob("derived-plans/*/*")}
        trials = (r for r in results(self.folder) if r["folder"])
        names = (
            r["fault"] for r in trials if mutant.id in mutated.triggered(self.folder / r["folder"])
        )
        return [files.get(name, name) for name in names]

    def fate_of(self, mutant: mutated.Mutant) -> tuple[str, str]:
        """What became of it, and under which plan. The `check` is ended at its first failure."""
        out = Path(f"{self.folder}-{mutant.id}")
        return tuple(rig.kept(out, lambda: self._try(mutant, out)))

    def _try(self, mutant: mutated.Mutant, out: Path) -> tuple[str, str]:
        plans = self.plans_for(mutant)
        if plans == []:
            return UNTRIGGERED, ""
        if plans:
            words = ["-n0", *(f"--fault={plan}" for plan in plans)]
        elif self.has_a_budget and not self.not_reached:
            # With the machine to itself it reaches every plan, so here it gets the time for that.
            words = ["-n2", "--budget=1h"]
        else:
            words = ["-n2"]
        usual = {broken for result in self.failures for broken in _breaks(result)}

        def new_failures() -> list[dict]:
            failed = (result for result in results(out) if result["verdict"] == "failed")
            new = (result for result in failed if _breaks(result) - usual)
            return [r for r in new if mutant.id in mutated.triggered(out / r["folder"])]

        shutil.rmtree(out, ignore_errors=True)
        _wait_for_idle_cores()
        with self._start(mutant, out, *words) as running:
            while running.poll() is None and not new_failures():
                time.sleep(1)
            running.send_signal(signal.SIGTERM)
        if any(r["fault"] == "none" and r["verdict"] != "passed" for r in results(out)):
            return BROKEN, ""
        if found := new_failures():
            return CAUGHT, found[0]["fault"]
        is_clear = all(result["verdict"] == "passed" for result in results(out))
        return RECOVERED if is_clear and results(out) else UNCLEAR, ""

    def _start(self, mutant: mutated.Mutant | None, out: Path, *words: str) -> subprocess.Popen:
        target = self.operator.target(mutant, self.program)
        argv = [self.program, "check", target, f"--out={out}", *words]
        with Path(f"{out}.log").open("w") as log:
            env = os.environ | {"PATH": self.operator.path}
            return subprocess.Popen(argv, stdout=log, stderr=log, env=env)


Candidate = tuple[tuple[SoundRun, SoundRun], mutated.Mutant]
Row = tuple[str, mutated.Mutant, tuple[str, str], tuple[str, str]]
"""The operator, the mutant, and its fate now and under the last release."""


def results(run: Path) -> list[dict]:
    path = run / "summary.json"
    return json.loads(path.read_text())["results"] if path.exists() else []


def _breaks(result: dict) -> set[tuple[str, str, str]]:
    violations = ((c["name"], v) for c in result["contracts"] for v in c["violations"])
    return {(name, v["resource"], v["field"]) for name, v in violations if not v["known_bug"]}


def _try_until_counted(candidates: list[Candidate], count: int) -> list[Row]:
    """Try the first `count`, and the next one in place of each that fails with no fault."""
    spare = deque(candidates[count:])

    def on_both_releases(candidate: Candidate) -> list[Row]:
        (now, then), mutant = candidate
        ours = now.fate_of(mutant)
        if ours[0] != BROKEN:
            return [(now.operator.name, mutant, ours, then.fate_of(mutant))]
        left_out = [(now.operator.name, mutant, ours, ours)]
        return left_out + on_both_releases(spare.popleft()) if spare else left_out

    def needs_few_plans(candidate: Candidate) -> bool:
        (now, _), mutant = candidate
        return now.plans_for(mutant) is not None

    longest_first = sorted(candidates[:count], key=needs_few_plans)
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return [row for rows in pool.map(on_both_releases, longest_first) for row in rows]


def _share(fates: list[str]) -> str:
    counted = [fate for fate in fates if fate != BROKEN]
    caught = counted.count(CAUGHT)
    return f"{caught} of {len(counted)} ({caught / max(1, len(counted)):.0%})"


def _catch(sound: list[tuple[SoundRun, SoundRun]], sample: int | None, out: Path) -> None:
    reached = [
        (runs, mutant)
        for runs in sound
        for mutant in runs[0].operator.reached(runs[0].baselines[0])
    ]
    random.Random(0).shuffle(reached)
    rows = _try_until_counted(reached, sample or len(reached))
    lines = (
        "\t".join([name, m.id, m.rule, f"{m.file}:{m.line}", *a, *b]) for name, m, a, b in rows
    )
    (out / "mutants.tsv").write_text("\n".join(sorted(lines)) + "\n")
    groups = {
        "Reached mutants caught": rows,
        "... in the operators that were not tuned on": [r for r in rows if r[0] not in TUNED_ON],
        **{
            f"... {rule}": [r for r in rows if r[1].rule == rule]
            for rule in sorted({r[1].rule for r in rows})
        },
    }
    for title, own in groups.items():
        ours, theirs = ([row[side][0] for row in own] for side in (2, 3))
        print(f"| {title} | {_share(ours)} | {_share(theirs)} | {'90%' if own is rows else ''} |")
    planted = sum(len(runs[0].operator.mutants) for runs in sound)
    counts = Counter(row[2][0] for row in rows)
    fates = ", ".join(f"{count} {fate}" for fate, count in counts.items())
    print(f"{planted} planted, {len(reached)} reached, {len(rows)} tried: {fates}", file=sys.stderr)


def _sound_rows(sound: list[tuple[SoundRun, SoundRun]]) -> None:
    now, then = (sum(len(runs[side].failures) for runs in sound) for side in (0, 1))
    print(f"| Failures with no mutant, other than traced bugs | {now} | {then} | none |")
    for run, _ in sound:
        summary = json.loads((run.folder / "summary.json").read_text())
        plans = [trial["fault"] for trial in (*summary["results"], *summary["left_out"])]
        kinds = sum(plan.startswith("refuse-") for plan in plans)
        print(
            f"| All default plans of {run.operator.name}, with {kinds} kinds of write | "
            f"{run.minutes:.1f} min, {len(run.not_reached)} plans not reached | | "
            "5 min for 20 kinds |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operators", nargs="*", default=OPERATORS)
    parser.add_argument("--sample", type=int, help="count only so many mutants, chosen at random")
    parser.add_argument("--budget", default="10m", help="of each search of Knative and OLM")
    parser.add_argument("--out", type=Path, default=Path("reports/mutants"))
    given = parser.parse_args()
    commit = subprocess.check_output(["git", "describe", "--always", "--dirty"], text=True)
    out = given.out.resolve() / commit.strip()
    out.mkdir(parents=True, exist_ok=True)
    programs = {"now": Path(sys.executable).with_name("reconverge"), "then": rig.last_release()}
    operators = [mutated.Operator(name, out) for name in given.operators]
    sound = [
        tuple(
            SoundRun(path, operator, out / f"{operator.name}-{side}", side == "now")
            for side, path in programs.items()
        )
        for operator in operators
    ]
    for run, _ in sound:
        run.run()
    # The last release has no budget, so its runs may share the machine.
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        list(pool.map(SoundRun.run, (run for _, run in sound)))
    print(f"| What, on two cores | Now | {rig.LAST_RELEASE} | Goal |\n| --- | --- | --- | --- |")
    _sound_rows(sound)
    costs.of_a_trial(list(programs.values()), operators, out)
    costs.of_a_search(programs, given.budget, out)
    _catch(sound, given.sample, out)


if __name__ == "__main__":
    main()
