"""`reconverge accept`: turn a failure into a known bug or an `ignore`, and judge the run again."""

import argparse
import textwrap
from pathlib import Path

import yaml

from reconverge.base import bundled, yaml_editing
from reconverge.base.errors import BadInputError
from reconverge.base.files import shown, write_whole
from reconverge.base.printable import plain
from reconverge.explore import accepting
from reconverge.explore.accepting import Failure
from reconverge.history.records import CANDIDATE
from reconverge.judge import known_bugs
from reconverge.judge.verdict import Judgement
from reconverge.kube.manifests import SUFFIXES
from reconverge.reports import junit, runs
from reconverge.reports.pages import timeline
from reconverge.reports.results import superseded
from reconverge.reports.results.acceptance import Acceptance
from reconverge.reports.results.result import Result
from reconverge.targets import target as targets
from reconverge.targets.target import Target

_Edits = dict[Path, bytes]


def run(given: argparse.Namespace) -> int:
    part = runs.load([given.run])[-1][0]
    failure = _chosen(given, part)
    first = failure.trials[0]
    target = _target(given, first)
    print(f"{first.title}:\n{first.cause}\n")
    judgements = [_judgement(part, trial) for trial in failure.trials]
    violations = [violation for judgement in judgements for violation in judgement.unexplained]
    if not judgements[0].unexplained:
        raise BadInputError("judged now, it breaks no contract. Run `report --rejudge`.")
    obstacle = accepting.why_no_ignore(violations)
    if given.ignore and obstacle:
        raise BadInputError(obstacle)
    may_ask = given.reason is None and not (given.ignore or given.link or obstacle)
    if given.ignore or (may_ask and _is_right()):
        reason = _reason(given, "Why is that right?")
        entries = accepting.ignores(target, first, judgements[0], reason=reason)
        acceptance = Acceptance(target=target.name, contracts=entries)
        edits = {target.path: yaml_editing.with_items(target.path, "contracts", entries)}
    else:
        own = accepting.own_trial(failure, part.summary)
        edits, title = _own_plan(target, part, own), _reason(given, "What is the bug?")
        entries = [accepting.known_bug(failure, own, violations, title=title, link=given.link)]
        acceptance = Acceptance(target=target.name, bugs=entries)
        record = target.path.with_name(known_bugs.FILE)
        edits[record] = yaml_editing.with_items(record, "bugs", entries)
    part.summary.accepted.append(acceptance)
    place = part.summary.results.index(first)
    changes = runs.rejudge(part, only_failed=True)
    if part.summary.results[place].verdict == "failed":
        raise BadInputError(
            "that would not be enough, so nothing was changed. The trial would still fail:\n"
            + part.summary.results[place].cause
        )
    _save(edits, part, given.run)
    print(textwrap.indent(yaml.safe_dump(entries, sort_keys=False, default_flow_style=None), "  "))
    print(*changes, f"The run is now: {part.summary.headline}", sep="\n")
    return part.summary.exit_code


def _chosen(given: argparse.Namespace, part: runs.Part) -> Failure:
    found = accepting.failures(part.summary, workload=given.workload, plan=given.fault)
    if not found:
        every = accepting.failures(part.summary, workload=None, plan=None)
        others = f" Its failures are:\n{_listed(every)}" if every else ""
        raise BadInputError(f"{shown(given.run)}: has no such failure to accept.{others}")
    if not found[1:]:
        return found[0]
    if given.reason is not None:
        raise BadInputError(
            f"{shown(given.run)}: has several failures. Name one with --fault, and if need be "
            f"with --workload:\n{_listed(found)}"
        )
    print(_listed(found))
    numbers = [str(number + 1) for number in range(len(found))]
    return found[int(_ask("Which one?", numbers)) - 1]


def _listed(failures: list[Failure]) -> str:
    return "\n".join(f"  {n}. {plain(each.title, 600)}" for n, each in enumerate(failures, 1))


def _target(given: argparse.Namespace, trial: Result) -> Target:
    if trial.version == CANDIDATE:
        raise BadInputError(
            "a candidate is no version of the target file. Accept it in a run of one."
        )
    target = targets.load(given.target or trial.target_given_as or ".")
    if target.name != trial.target:
        raise BadInputError(
            f"{shown(target.path)}: is {target.name}, and the run is of {trial.target}. "
            "Name its file with --target."
        )
    if target.folder.is_relative_to(bundled.FIXTURES) and not target.folder.is_relative_to(
        Path.cwd()
    ):
        raise BadInputError(
            f"{target.name} is bundled. Copy its folder, and name that with --target."
        )
    target.version(trial.version)
    target.workload(trial.workload)
    return target


def _judgement(part: runs.Part, trial: Result) -> Judgement:
    return runs.judgement_of(*runs.histories_of(part, trial), part.folder / trial.folder)


def _is_right() -> bool:
    return _ask("Is that a bug, or is the operator right?", ["bug", "right"]) == "right"


def _reason(given: argparse.Namespace, question: str) -> str:
    reason: str = _ask(question, []) if given.reason is None else given.reason.strip()
    if not reason:
        raise BadInputError("--reason: is empty. Say what the bug is, or why it is none.")
    return reason


def _ask(question: str, choices: list[str]) -> str:
    """Until there is an answer, and if there are choices, one of them."""
    prompt = f"{question} [{'/'.join(choices)}] " if choices else f"{question} "
    answer = ""
    while not answer or (choices and answer not in choices):
        try:
            answer = input(prompt).strip()
        except EOFError:
            raise BadInputError("nobody answered, so nothing was changed. Give --reason.") from None
    return answer


def _own_plan(target: Target, part: runs.Part, trial: Result) -> _Edits:
    """A known bug names its plan, so one that is a mere file goes into `plans/`."""
    source = Path(runs.plan_of(part.folder, trial))
    plan = target.plan(str(source))
    if source.suffix.lower() not in SUFFIXES:
        return {}
    try:
        namesake = target.plan(trial.fault)
    except BadInputError:
        return {target.folder / "plans" / f"{trial.fault}{source.suffix}": source.read_bytes()}
    if (namesake.faults, namesake.last_step) != (plan.faults, plan.last_step):
        raise BadInputError(
            f"{shown(source)}: the target has another plan called {trial.fault}. Rename one."
        )
    return {}


def _save(edits: _Edits, part: runs.Part, named: Path) -> None:
    doubts = list(superseded.doubts(named))
    summary = part.summary.model_copy(deep=True)
    summary.flaws = [flaw for flaw in summary.flaws if flaw not in doubts]
    try:
        for path, content in edits.items():
            path.parent.mkdir(exist_ok=True)
            write_whole(path.resolve(), content)
            print(f"Wrote {shown(path)}")
        for folder, page in part.pages.items():
            write_whole(runs.inside(part.folder, folder) / timeline.FILE, page)
        summary.write(part.folder)
        junit.write(summary, part.folder)
    except OSError as error:
        raise BadInputError(f"{error.filename}: cannot be written: {error.strerror}.") from None
