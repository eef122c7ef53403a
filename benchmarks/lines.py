"""Whether a failure's message names the line at fault: `make bench-lines`.

docs/figures.md has the method. It goes on from what is in its folder.
"""

import argparse
import json
import re
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import catches
import mutated
import yaml

from reconverge.targets import target as targets

import adoption
import rig

BUGS = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())
MUTATED = "katib"
# A watch or an owner reference that is missing has no call at fault.
RULES = ("error swallowed", "requeue dropped after an error")
ON_SOURCE, ON_CALLERS, ELSEWHERE = "under `source`", "under `called from`", "not named"
_AT_ONCE = 3

Site = tuple[str, int]


def _sites(result: dict) -> list[Site]:
    """The line that the message names, and then the callers that it shows."""
    lines = re.findall(r"^  (?:source|called from) .*", result["message"], re.MULTILINE)
    return [(file, int(line)) for file, line in re.findall(r"(\S+\.go):(\d+)", " ".join(lines))]


def _where(is_at_fault: list[bool]) -> str:
    if not any(is_at_fault):
        return ELSEWHERE
    return ON_SOURCE if is_at_fault[0] else ON_CALLERS


def _function_at(site: Site, run: Path) -> str:
    files = json.loads(next(run.glob("coverage/*.json")).read_text())["files"]
    above = files.get(site[0], {"text": ""})["text"].split("\n")[: site[1]]
    return ["", *re.findall(r"^func (?:\(.*?\) )?(\w+)", "\n".join(above), re.MULTILINE)][-1]


def _bugs_of(name: str, out: Path) -> list[str]:
    is_adopted = name in adoption.OPERATORS
    where = adoption.adopt(name, with_more_workloads=True, out=out)[0] if is_adopted else name
    fates = []
    for plan, function in BUGS[name].items():
        bug = next(bug for bug in targets.load(where).bugs if bug.plan == plan)
        run = out / f"{name}-{plan}"
        words = [f"--version={bug.versions[0]}", f"--workload={bug.workload}", f"--fault={plan}"]
        if not catches.results(run):
            with Path(f"{run}.log").open("w") as log:
                argv = [adoption.RECONVERGE, "check", where, *words, "-n0", f"--out={run}"]
                subprocess.run(argv, stdout=log, stderr=log, check=False)
        sites = [site for result in catches.results(run) for site in _sites(result)]
        fates.append(_where([_function_at(site, run) == function for site in sites]))
        named = "{}:{}".format(*sites[0]) if sites else "none"
        print(f"| {name}, {plan} | {function} | {named} | {fates[-1]} |", flush=True)
    return fates


def _mutants(out: Path) -> list[str]:
    operator = mutated.Operator(MUTATED, out / "mutated", is_instrumented=True)
    sound = catches.SoundRun(adoption.RECONVERGE, operator, out / MUTATED, has_a_budget=True)
    sound.run()

    def fate_of(mutant: mutated.Mutant) -> str:
        fate, plan = sound.fate_of(mutant)
        if fate != catches.CAUGHT:
            return "not caught"
        results = catches.results(Path(f"{sound.folder}-{mutant.id}"))
        sites = _sites(next(result for result in results if result["fault"] == plan))
        lines = {line for first, last in mutant.calls for line in range(first, last + 1)}
        fate = _where([file == mutant.file and line in lines for file, line in sites])
        named = "{}:{}".format(*sites[0]) if sites else "none"
        print(f"| {mutant.rule} | {mutant.file}:{mutant.line} | {named} | {fate} |", flush=True)
        return fate

    reached = [m for m in operator.reached(sound.baselines[0]) if m.rule in RULES]
    with ThreadPoolExecutor(2 * _AT_ONCE) as pool:
        return list(pool.map(fate_of, reached))


def _total(what: str, fates: list[str], goal: int) -> None:
    counts = Counter(fates)
    figure = ", ".join(f"{count} {fate}" for fate, count in counts.most_common())
    met = counts[ON_SOURCE] + counts[ON_CALLERS] >= goal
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
