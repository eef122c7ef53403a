"""`reconverge init`: write a first target file, and prove that it gives the operator work."""

import argparse
import itertools
import json
import shlex
import shutil
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path

from reconverge.base import progress
from reconverge.base.errors import BadInputError, HarnessError
from reconverge.base.files import shown
from reconverge.cli import pooled
from reconverge.clusters.choice import ClusterChoice
from reconverge.reports.results import folder as runs
from reconverge.scaffold import ci, kinds, projects
from reconverge.scaffold.draft import GUESS, SCHEMA, Draft
from reconverge.scaffold.projects import Project
from reconverge.scaffold.proof.bench import Bench
from reconverge.scaffold.proof.loop import Proof
from reconverge.scaffold.proof.verdicts import Conclusion, Lack
from reconverge.scaffold.tree import Tree
from reconverge.targets import schema
from reconverge.targets import target as targets
from reconverge.trial import rerun
from reconverge.trial.pool import Pool

_UNPROVED = 3
_MOST_CLUSTERS = 3


def run(given: argparse.Namespace) -> int:
    folder: Path = given.folder.resolve()
    if not folder.is_dir():
        raise BadInputError(f"{shown(folder)}: is not a folder. Name the operator's own.")
    path = targets.locate(folder)
    if path.exists() and given.ci:
        _offer_ci(given, folder)
        return 0
    if path.exists():
        raise BadInputError(f"{shown(path)}: is there already. Edit it, or move it away first.")
    tree = Tree(folder)
    installs = projects.every(tree)
    first = next(installs)
    command = f"{rerun.program('reconverge')} check {shlex.quote(shown(folder))}"
    if given.no_run:
        _write(_unproved(tree, first[0]), path)
        print(f"Look over the lines marked {GUESS.strip('#: ')}, then run: {command}")
        _offer_ci(given, folder)
        return 0
    tries = runs.fresh_under(folder / "reports")
    try:
        outcome = _prove(tree, itertools.chain([first], installs), tries)
    except HarnessError as error:
        lack = Lack("a cluster to try it on. `reconverge doctor` says how", "run", str(error))
        outcome = Conclusion(_unproved(tree, first[0]), lack=lack)
    if not outcome:
        raise KeyboardInterrupt
    _write(outcome.draft, path)
    print(*outcome.account, sep="\n")
    if outcome.is_proved:
        print(f"\nIts baseline passes. Next, run: {command}")
        _offer_ci(given, folder)
        return 0
    lack = outcome.lack
    place = f"{shown(path)}:{lack.line_in(outcome.draft.text)}"
    print(f"The draft is not proved. {place} needs {lack.what}.")
    print(textwrap.indent(lack.evidence, "  "))
    print(f"The tries are in {shown(tries)}. To try your change, run: {command} --fault none")
    return _UNPROVED


def _offer_ci(given: argparse.Namespace, folder: Path) -> None:
    if given.ci:
        print(*ci.add(folder), sep="\n")
        return
    command = f"{rerun.program('reconverge')} init --ci {shlex.quote(shown(folder))}"
    print(f"For a GitHub workflow that checks pull requests, and a make target, run: {command}")


def _unproved(tree: Tree, project: Project) -> Draft:
    found = kinds.of(tree, project)
    main, *others = (lives[0] for lives in found.lives)
    return Draft(tree, project, [main], others, found.left_out)


def _prove(tree: Tree, installs: Iterable[Sequence[Project]], tries: Path) -> Conclusion | None:
    """None if it was interrupted. The tries are kept only if a message may point to one."""
    clusters, outcomes = ClusterChoice("auto"), []
    if notice := clusters.check():
        progress.say(notice)
    runs.check_writable(tries)
    with runs.taken(tries):
        runs.ignore_in_git(tries.parent)
        places = min(_MOST_CLUSTERS, clusters.capacity())
        pool = Pool(tries, clusters, busy=places, most=places, baselines=1)
        bench = Bench(tree, pool)

        async def work() -> None:
            outcomes.append(await Proof(tree, bench).run(installs))

        try:
            if not pooled.runs_to_its_end(work()):
                return None
        finally:
            pool.close()
            runs.tidy(tries)
    progress.say(f"that took {bench.seconds:.0f} s, and {bench.compiling:.0f} s to build")
    outcome: Conclusion = outcomes[0]
    if outcome.is_proved and tries.name not in "".join(outcome.account):
        shutil.rmtree(tries)
    return outcome


def _write(draft: Draft, path: Path) -> None:
    """A file that is there already stays as it is."""
    beside = draft.project.program.files | {SCHEMA: json.dumps(schema.of("target")) + "\n"}
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(draft.text)
        for name, content in beside.items():
            if not path.with_name(name).exists():
                path.with_name(name).write_text(content, encoding="utf-8")
    except OSError as error:
        raise BadInputError(f"{shown(path)}: cannot be written: {error.strerror}.") from None
    print(f"Wrote {shown(path)}:\n\n{draft.text}")
