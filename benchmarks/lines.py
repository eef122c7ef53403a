"""Whether a failure's message names the line at fault: `make bench-lines`.

docs/figures.md has the method.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import catches
import mutated
import yaml

from reconverge.explore.plans import default_plans
from reconverge.explore.plans.baseline_behaviour import BaselineBehaviour
from reconverge.explore.plans.derived_plan import DerivedPlan
from reconverge.history.history import History
from reconverge.reports.results.result import Result
from reconverge.targets import target as targets

import adoption
import rig

BUGS = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())
MUTATED = "katib"
# A watch or an owner reference that is missing has no call at fault.
RULES = ("error swallowed", "requeue dropped after an error")
LABELS = ("source", "lost", "called from")
_AT_ONCE = 3

Site = tuple[str, int]


def _sites_in(text: str) -> list[Site]:
    return [(file, int(line)) for file, line in re.findall(r"(\S+\.go):(\d+)", text)]


def _sites(message: str, label: str) -> list[Site]:
    return _sites_in(" ".join(re.findall(rf"^  {label} .*", message, re.MULTILINE)))


def _where(message: str, is_at_fault: Callable[[Site], bool]) -> str:
    """The first of the message's lines that names the place."""
    labels = (label for label in LABELS if any(map(is_at_fault, _sites(message, label))))
    return next((f"under `{label}`" for label in labels), "not named")


def _is_in(function: str, run: Path, site: Site) -> bool:
    files = json.loads(next(run.glob("coverage/*.json")).read_text())["files"]
    above = files.get(site[0], {"text": ""})["text"].split("\n")[: site[1]]
    return re.findall(r"^func (?:\(.*?\) )?(\w+)", "\n".join(above), re.MULTILINE)[-1:] == [
        function
    ]


def _bugs_of(name: str, out: Path) -> list[str]:
    is_adopted = name in adoption.OPERATORS
    where = adoption.adopt(name, with_more_workloads=True, out=out)[0] if is_adopted else name
    fates = []
    for plan, function in BUGS[name].items():
        bug = next(bug for bug in targets.load(where).bugs if bug.plan == plan)
        run = out / f"{name}-{plan}"
        words = [f"--version={bug.versions[0]}", f"--workload={bug.workload}", f"--fault={plan}"]
        shutil.rmtree(run, ignore_errors=True)
        with Path(f"{run}.log").open("w") as log:
            argv = [adoption.RECONVERGE, "check", where, *words, "-n0", f"--out={run}"]
            subprocess.run(argv, stdout=log, stderr=log, check=False)
        message = "\n".join(result["message"] for result in catches.results(run))
        fates.append(_where(message, partial(_is_in, function, run)))
        _row(f"{name}, {plan}", function, message, fates[-1])
    return fates


def _is_its_call(site: Site, mutant: mutated.Mutant) -> bool:
    return site[0] == mutant.file and any(a <= site[1] <= b for a, b in mutant.calls)


def _reaches(plan: DerivedPlan, mutant: mutated.Mutant, baseline: History) -> bool:
    """Whether the first write that the plan refuses passes through the mutant's call."""
    write = next(plan.plan.faults[0].would_touch(baseline))
    return any(_is_its_call(site, mutant) for site in _sites_in(" ".join(write.sites)))


def _mutants(out: Path) -> list[str]:
    folder, _ = adoption.adopt(MUTATED, out=out / "mutated")
    mutants = [mutant for mutant in mutated.plant(folder) if mutant.rule in RULES]
    with (folder / "target.yaml").open("a") as target:
        target.write("pass_env: [MUTANT]\n")
    case, fates = replace(rig.case(folder), tells_slow_from_stuck=False, ends_early=True), []
    with rig.runner(baselines=3) as runner:
        # No mutant is on yet, so they all get the baselines of the sound operator.
        baselines = list(runner.baselines.of(case).values())
        list(runner.baselines.extra(case))
        derived = default_plans.derive(BaselineBehaviour(baselines, {}))
        refusals = [plan for plan in derived if plan.kind == "refuse"]
        for mutant in mutants:
            if plans := [plan for plan in refusals if _reaches(plan, mutant, baselines[0])]:
                os.environ["MUTANT"] = mutant.id
                results = (runner.run(replace(case, plan=plan.plan)) for plan in plans)
                fates.append(_fate_of(mutant, results))
    return fates


def _fate_of(mutant: mutated.Mutant, results: Iterator[Result]) -> str:
    message = next((result.message for result in results if result.verdict == "failed"), "")
    fate = _where(message, partial(_is_its_call, mutant=mutant)) if message else "not caught"
    _row(mutant.rule, f"{mutant.file}:{mutant.line}", message, fate)
    return fate


def _row(what: str, at_fault: str, message: str, fate: str) -> None:
    named = "".join(f"{file}:{line}" for file, line in _sites(message, "source")[:1])
    print(f"| {what} | {at_fault} | {named} | {fate} |", flush=True)


def _total(what: str, fates: list[str], goal: int) -> None:
    counts = Counter(fates)
    figure = ", ".join(f"{count} {fate}" for fate, count in counts.most_common())
    met = sum(fate.startswith("under") for fate in fates) >= goal
    rig.line(f"{len(fates)} {what}", figure, f"{goal} named", met=met)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("bugs", "mutants"))
    parser.add_argument("--out", type=Path, default=Path("reports/lines"))
    given = parser.parse_args()
    out = given.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    if given.only != "mutants":
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            fates = [fate for each in pool.map(_bugs_of, BUGS, [out] * len(BUGS)) for fate in each]
        _total("bugs", fates, goal=10)
    if given.only != "bugs":
        _total("mutants", _mutants(out), goal=20)


if __name__ == "__main__":
    main()
