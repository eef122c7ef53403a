"""An adopted operator with bugs planted by rule, and which of them its workload reaches."""

import copy
import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import yaml

from reconverge.base.files import write_whole
from reconverge.history import store
from reconverge.history.records import Change
from reconverge.programs import go

import adoption
import rig

MUTATOR = Path(__file__).with_name("mutator")


@dataclass(frozen=True)
class Mutant:
    id: str
    rule: str
    file: str
    line: int
    calls: list[list[int]]
    kind: str


def plant(folder: Path) -> list[Mutant]:
    """Rewrite the source in a folder. The variable MUTANT then switches one of them on."""
    module = adoption.run_go(folder, "list", "-m").strip()
    listed = adoption.run_go(MUTATOR, "run", ".", folder, module)
    return [Mutant(**keys) for keys in json.loads(listed)]


class Operator:
    """It is built once. A variable in its target file picks the mutant."""

    def __init__(self, name: str, out: Path) -> None:
        self.name = name
        self.folder, _ = adoption.adopt(name, out=out)
        self.mutants = plant(self.folder)
        self._spec = yaml.safe_load((self.folder / "target.yaml").read_text())
        programs = out / f"{name}-programs"
        build = [word.replace("{build}", str(programs)) for word in self._spec.pop("build")]
        os.environ["PATH"] = os.pathsep.join([str(go.for_users().parent), os.environ["PATH"]])
        subprocess.run(build, cwd=self.folder, check=True)
        self.path = os.pathsep.join([str(programs), os.environ["PATH"]])
        self._released_folder = _copy_for_the_last_release(self.folder)

    def target(self, mutant: Mutant | None, program: Path) -> Path:
        number = mutant.id if mutant else ""
        spec, folder = copy.deepcopy(self._spec), self.folder
        for component in spec["run"].get("components", {"": spec["run"]}).values():
            component["env"] = component.get("env", {}) | {"MUTANT": number}
        if rig.LAST_RELEASE in program.parts:
            folder, clauses = self._released_folder, spec.get("contracts", ())
            spec["contracts"] = [clause for clause in clauses if clause["name"] != "restores"]
        path = folder / f"target-{number or 'sound'}.yaml"
        write_whole(path, yaml.safe_dump(spec, sort_keys=False))
        return path

    def reached(self, baseline: Path) -> list[Mutant]:
        """Those whose code runs for the workload with no fault. No plan has a say in this."""
        history = store.read(baseline / store.FILE)
        began = datetime.fromisoformat(history.header.started)
        work = [began + timedelta(seconds=t) for t in (history.work_began, history.end)]
        lines: dict[str, set[int]] = {}
        for moment, frames in re.findall(r"mutant-wrote (\S+) (.*)", _logs(baseline)):
            if work[0] < datetime.fromisoformat(moment) < work[1]:
                for file, line in re.findall(r"(\S+):(\d+)", frames):
                    lines.setdefault(file, set()).add(int(line))
        kinds = {"", *(c.object.get("kind") for c in history.of(Change) if c.event == "ADDED")}
        ran = triggered(baseline)

        def is_reached(mutant: Mutant) -> bool:
            writing = {n for f in lines if f.endswith(f"/{mutant.file}") for n in lines[f]}
            if mutant.calls:
                return all(writing.intersection(range(a, b + 1)) for a, b in mutant.calls)
            if mutant.rule == "watch removed":
                # Every controller sets up its watches, whether the workload gives it work or not.
                return mutant.id in ran and bool(writing) and mutant.kind in kinds
            return mutant.id in ran

        return list(filter(is_reached, self.mutants))


def _copy_for_the_last_release(folder: Path) -> Path:
    """The last release knows neither `faulted` nor races."""
    released = folder.with_name(f"{folder.name}-released")
    shutil.rmtree(released, ignore_errors=True)
    shutil.copytree(folder, released, copy_function=os.link)
    known = yaml.safe_load((folder / "known-bugs.yaml").read_text())["bugs"]
    steady = [bug for bug in known if not bug.get("race")]
    for bug in steady:
        bug.pop("faulted", None)
    write_whole(released / "known-bugs.yaml", yaml.safe_dump({"bugs": steady}))
    return released


def triggered(trial: Path) -> set[str]:
    """The ids of the mutants that would have behaved differently in a trial."""
    return set(re.findall(r"mutant-triggered (\d+)", _logs(trial)))


def _logs(trial: Path) -> str:
    return "".join(log.read_text(errors="replace") for log in trial.glob("*.log"))
