"""`init` and `check` on real operators, as their authors would run them: `make adoption`.

    adoption.py [NAME...] [ARGUMENTS OF check]
    adoption.py [NAME...] --explore [ARGUMENTS OF explore]

adoption.yaml lists the operators. Each is copied from its Go module into reports/adoption/NAME.
A search, and a check that names a workload, also get those of workloads/NAME.yaml.
The operators of hunted.yaml have only those workloads. Given no arguments, they get only the plans
of their bugs.
It exits with 1 if a verdict is neither a pass nor a bug that has been traced.
"""

import contextlib
import difflib
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
import time
from collections import Counter, defaultdict
from pathlib import Path
from unittest import mock

import yaml

from reconverge.base import bundled
from reconverge.explore import state
from reconverge.programs import conda, go
from reconverge.reports.results import summary

ADOPTED = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())
HUNTED = yaml.safe_load(Path(__file__).with_name("hunted.yaml").read_text())
OPERATORS = ADOPTED | HUNTED
VERDICTS = ("passed", "known-bug", "failed", "inconclusive")
COLUMNS = (
    "Operator",
    "Workload",
    "Lines edited",
    "Declarations",
    *map(str.capitalize, VERDICTS),
    "Minutes",
    "Error branches run",
)
_NAMED_FILE = re.compile(r"(?ms)^`(\S+)`:\n\n```\w*\n(.*?)^```")
OUT = Path("reports/adoption")
RECONVERGE = Path(sys.executable).with_name("reconverge")
SEARCH_COLUMNS = (
    "Operator",
    "Trials",
    "Plans run",
    "Findings",
    "Not counted",
    "Known bugs",
    "Error branches run",
)


def run_go(folder, *words):
    return subprocess.check_output([go.for_users(), *words], cwd=folder, text=True)


def copy_module(module, folder):
    """What a clone would give, as far as the module's zip holds it."""
    with tempfile.TemporaryDirectory() as outside:
        source = json.loads(run_go(outside, "mod", "download", "-json", module))["Dir"]
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(source, folder, copy_function=shutil.copyfile)
    for path in (folder, *filter(Path.is_dir, folder.rglob("*"))):
        path.chmod(0o755)
    # A zip lacks the folders that are modules of their own. Their published versions stand in.
    for replacement in json.loads(run_go(folder, "mod", "edit", "-json")).get("Replace") or ():
        if (
            "Version" not in replacement["New"]
            and not (folder / replacement["New"]["Path"]).exists()
        ):
            run_go(folder, "mod", "edit", f"-dropreplace={replacement['Old']['Path']}")
            run_go(folder, "mod", "download", replacement["Old"]["Path"])


def copy_package(requirement, folder):
    shutil.rmtree(folder, ignore_errors=True)
    install = ["install", "--quiet", "--no-deps", "--no-compile", f"--target={folder}", requirement]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)


@contextlib.contextmanager
def toolchain_of(name):
    """Some need a newer Go than reconverge does."""
    release = OPERATORS[name].get("go")
    with mock.patch.dict(os.environ, {"GOTOOLCHAIN": release} if release else {}):
        yield


def edit(path, edits):
    """Return how many lines were added or changed."""
    before = after = path.read_text()
    for old, new in edits.items():
        assert old in after, f"the draft no longer holds {old!r}"
        after = after.replace(old, new)
    path.write_text(after)
    changes = difflib.SequenceMatcher(None, before.splitlines(), after.splitlines()).get_opcodes()
    return sum(max(b - a, d - c) for tag, a, b, c, d in changes if tag != "equal")


def further_workloads(name):
    path = Path(__file__).with_name("workloads") / f"{name}.yaml"
    return set(yaml.safe_load(path.read_text())) if path.exists() else set()


def add_workloads(name, folder):
    path = Path(__file__).with_name("workloads") / f"{name}.yaml"
    if path.exists():
        further = textwrap.indent(path.read_text(), "  ")
        edit(folder / "target.yaml", {"\nworkloads:\n": f"\nworkloads:\n{further}"})


def adopt(name, *, with_more_workloads=False, out=OUT):
    """Return its folder, and how many lines of the draft were edited."""
    operator, folder = OPERATORS[name], out / name
    if "package" in operator:
        copy_package(operator["package"], folder)
    else:
        copy_module(operator["module"], folder)
        # Its edits and known bugs are for this draft, which no measurement can vary.
        subprocess.run(
            [RECONVERGE, "init", "--no-run"], cwd=folder, check=True, stdout=subprocess.DEVNULL
        )
    if "files" in operator:
        shutil.copytree(Path(__file__).parent / operator["files"], folder, dirs_exist_ok=True)
    if "page" in operator:
        for file, text in _NAMED_FILE.findall((bundled.ROOT / operator["page"]).read_text()):
            (folder / file).write_text(text)
    if "conda" in operator:
        os.environ["PATH"] += f"{os.pathsep}{conda.install(name, operator['conda'])}"
    lines = edit(folder / "target.yaml", operator.get("edits", {}))
    if name in HUNTED:
        without_workloads = (folder / "target.yaml").read_text().partition("\nworkloads:\n")[0]
        (folder / "target.yaml").write_text(f"{without_workloads}\nworkloads:\n")
    if "contracts" in operator:
        with (folder / "target.yaml").open("a") as draft:
            yaml.safe_dump({"contracts": operator["contracts"]}, draft, sort_keys=False)
    if with_more_workloads or name in HUNTED:
        add_workloads(name, folder)
    workloads = yaml.safe_load((folder / "target.yaml").read_text())["workloads"]
    drafted = {bug["workload"] for bug in operator.get("bugs", ())} - further_workloads(name)
    assert drafted <= set(workloads), f"the draft no longer has a workload of {sorted(drafted)}"
    bugs = [bug for bug in operator.get("bugs", ()) if bug["workload"] in workloads]
    (folder / "known-bugs.yaml").write_text(yaml.safe_dump({"bugs": bugs}))
    for plan, keys in operator.get("plans", {}).items():
        (folder / "plans").mkdir(exist_ok=True)
        (folder / f"plans/{plan}.yaml").write_text(yaml.safe_dump(keys))
    return folder, lines


def title(name):
    return f"{name} {version_of(OPERATORS[name])}"


def version_of(operator):
    return re.split("@|==", operator.get("module") or operator["package"])[1]


def error_branches(folder):
    """Of those whose API call was made."""
    for totals in summary.read(folder / "reports/latest").coverage:
        made, unreached = totals.count("ran", "never ran"), totals.count("never reached")
        return f"{totals.count('ran')} of {made}; {unreached} never reached"
    return "not measured"


def explore(name, arguments):
    """Return its row of the table, and the exit code."""
    folder, _ = adopt(name, with_more_workloads=True)
    code = subprocess.call([RECONVERGE, "explore", ".", *arguments], cwd=folder, stdout=sys.stderr)
    found = state.read(folder / "reports/latest")
    counts = map(len, (found.findings, found.not_counted, found.known_bugs))
    plans = f"{found.ran} of {found.plans}"
    return (title(name), found.trials, plans, *counts, error_branches(folder)), code


def check(name, arguments):
    """Return its row of the table, and the exit code."""
    names_one = any(word.startswith("--workload") for word in arguments)
    folder, lines = adopt(name, with_more_workloads=names_one)
    began = time.monotonic()
    code = subprocess.call([RECONVERGE, "check", ".", *arguments], cwd=folder, stdout=sys.stderr)
    minutes = (time.monotonic() - began) / 60
    results = json.loads((folder / "reports/latest/summary.json").read_text())["results"]
    verdicts = Counter(result["verdict"] for result in results)
    cells = (
        title(name),
        ", ".join({result["workload"] for result in results}),
        "all" if {"files", "page"} & set(OPERATORS[name]) else lines,
        len(yaml.safe_load((folder / "target.yaml").read_text()).get("contracts", ())),
        *(verdicts[verdict] for verdict in VERDICTS),
        f"{minutes:.1f}",
        error_branches(folder),
    )
    return cells, code


def replays(name):
    """The arguments that show its bugs, for each workload."""
    plans = defaultdict(list)
    for bug in HUNTED[name]["bugs"]:
        plans[bug["workload"]].append(f"--fault={bug['plan']}")
    return [[f"--workload={workload}", *faults] for workload, faults in plans.items()]


def main(words):
    names = list(itertools.takewhile(lambda word: not word.startswith("-"), words))
    if unknown := set(names) - set(OPERATORS):
        sys.exit(f"unknown operator {min(unknown)}. Choose from: {', '.join(OPERATORS)}.")
    arguments = [word for word in words[len(names) :] if word != "--explore"]
    run, columns = (explore, SEARCH_COLUMNS) if "--explore" in words else (check, COLUMNS)
    rows, codes = [], []
    for name in names or OPERATORS:
        for given in replays(name) if name in HUNTED and not words[len(names) :] else [arguments]:
            with toolchain_of(name):
                row, code = run(name, given)
            rows.append(row)
            codes.append(code)
    for cells in (columns, ["---"] * len(columns), *rows):
        print(f"| {' | '.join(map(str, cells))} |")
    return int(any(codes))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
