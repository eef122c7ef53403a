"""Saved runs, with shards put together again."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from reconverge.base import documents
from reconverge.base.errors import BadInputError
from reconverge.base.files import shown, slug
from reconverge.history import store
from reconverge.history.history import History
from reconverge.judge import verdict
from reconverge.judge.known_bugs import KnownBug
from reconverge.reports.coverage import totals
from reconverge.reports.results import result as results
from reconverge.reports.results import summary as summaries
from reconverge.reports.results.folder import DERIVED_PLANS
from reconverge.reports.results.result import LeftOut, Result
from reconverge.reports.results.summary import Summary

EARLIER = "earlier"
"""Where a report keeps the summaries of the runs before its own."""
_NOT_IN_A_HISTORY = (
    *("repeat", "is_derived", "test", "seconds", "timings", "families"),
    *("target_given_as", "plan_given_as", "target_file", "baselines_in"),
)
_ONE_RUN = timedelta(hours=12)


@dataclass
class Part:
    """One folder: a whole run, a shard, or a report."""

    folder: Path
    summary: Summary
    pages: dict[str, str] = field(default_factory=dict)
    """The timelines that were made afresh, by their trial's folder."""
    is_given: bool = True
    """Whether the user named it, and no report brought it along."""
    baselines: dict[Path, History] = field(default_factory=dict)
    """Those that have been read, by their folder."""


def load(paths: Sequence[Path]) -> list[list[Part]]:
    """Each run as its parts, the oldest first. A report brings the runs before it."""
    files = [path / summaries.FILE if path.is_dir() else path for path in paths]
    given = {file.resolve() for file in files}
    files = [*(f for file in files for f in sorted(file.parent.glob(f"{EARLIER}/*.json"))), *files]
    unique = {file.resolve(): file for file in files}
    parts = [
        Part(real.parent, summaries.read(file), is_given=real in given)
        for real, file in unique.items()
    ]
    runs: list[list[Part]] = []
    for part in sorted(parts, key=lambda part: part.summary.started):
        if not part.summary.finished:
            _add_the_unlisted(part)
        fits = bool(runs) and _continues(runs[-1], part)
        if fits and (conflict := _other_code(merged(runs[-1]), part)):
            part.summary.flaws.append(conflict)
            runs.append([part])
        elif fits:
            runs[-1].append(part)
        elif not runs or merged(runs[-1]) != part.summary:
            runs.append([part])
    others = (part.summary for run in runs[:-1] for part in run if part.is_given)
    runs[-1][0].summary.dropped += _dropped(others, merged(runs[-1]))
    return runs


def _other_code(shards: Summary, part: Part) -> str | None:
    ours = {
        (result.target, result.version): result.code for result in shards.results if result.code
    }
    for result in part.summary.results:
        if (
            result.code
            and (code := ours.get((result.target, result.version), result.code)) != result.code
        ):
            return (
                f"Shards of different code were not merged: {shown(part.folder)} tested "
                f"{result.target} {result.version} as {result.code}, and an earlier one as {code}."
            )
    return None


def _dropped(others: Iterable[Summary], last: Summary) -> list[Result]:
    """A trial for each target that the last run lacks, and each open one that it did not repeat."""
    there: list[Result | LeftOut] = [*last.results, *last.left_out]
    targets = {trial.target for trial in there}
    trials = {(trial.target, trial.workload, trial.fault) for trial in there}
    is_a_search = any(result.test.startswith("explore::") for result in last.results)
    found: dict[object, Result] = {}
    for result in (result for summary in others for result in summary.results):
        trial = result.target, result.workload, result.fault
        # Each search tries other plans, and replays the findings of the one before.
        is_carried_on = is_a_search and result.test.startswith("explore::")
        is_open = result.verdict in ("failed", "inconclusive") and not is_carried_on
        if is_open and trial not in trials:
            found[trial] = result
        elif result.target not in targets:
            found.setdefault(result.target, result)
    return [result.model_copy(update={"folder": "", "contracts": []}) for result in found.values()]


def merged(parts: Sequence[Part]) -> Summary:
    every = [part.summary for part in parts]
    whole = every[0].model_copy(deep=True)
    for summary in every[1:]:
        assert whole.shards
        assert summary.shards
        whole.shards.present = sorted([*whole.shards.present, *summary.shards.present])
        whole.finished &= summary.finished
        whole.results += summary.results
        whole.left_out += summary.left_out
        whole.flaws += summary.flaws
        whole.dropped += summary.dropped
        whole.accepted += [entry for entry in summary.accepted if entry not in whole.accepted]
        whole.coverage = totals.merged([*whole.coverage, *summary.coverage])
    return whole


def rejudge(part: Part, *, only_failed: bool = False) -> list[str]:
    """Replace each result by what the contracts now make of its history. Say what changed."""
    changes = []
    for index, old in enumerate(part.summary.results):
        # A trial whose worker died left no record of its folder.
        has_a_history = old.folder or old.verdict != "inconclusive"
        if not has_a_history or (only_failed and old.verdict != "failed"):
            continue
        new = _judged(part, old.folder, *histories_of(part, old), old)
        kept = {key: getattr(old, key) for key in _NOT_IN_A_HISTORY}
        part.summary.results[index] = new.model_copy(update=kept)
        if old.verdict != new.verdict:
            why = new.message.partition("\n")[0].removeprefix(f"{new.verdict}: ")
            change = f"{new.title}: was {old.verdict}, is {new.verdict}"
            changes.append(f"{change}: {why}" if why else change)
    return changes


def histories_of(part: Part, result: Result) -> tuple[History, list[History]]:
    """A trial's own, with what has been accepted since, and its baselines'."""
    history = _history(inside(part.folder, result.folder))
    for acceptance in part.summary.accepted:
        acceptance.amend(history)
    folders = [inside(part.folder, result.baselines_in, name) for name in history.baseline_folders]
    for folder in folders:
        if folder not in part.baselines:
            part.baselines[folder] = _history(folder)
    return history, [part.baselines[folder] for folder in folders]


def judgement_of(history: History, baselines: Sequence[History], where: Path) -> verdict.Judgement:
    bugs = documents.build(list[KnownBug], history.header.bugs, shown(where / store.FILE))
    return verdict.judge(history, baselines, bugs)


def plan_of(run: Path, result: Result) -> str:
    """What --fault takes to give a trial's plan again, wherever its run is by now."""
    subject = slug(f"{result.target}-{result.version}-{result.workload}")
    derived = inside(run, DERIVED_PLANS, subject, f"{result.fault}.yaml")
    return shown(derived) if derived.exists() else result.plan_given_as or result.fault


def inside(run: Path, *names: str) -> Path:
    """A folder that one of a run's own files names."""
    folder = str(Path(*names))
    path = (run / folder).resolve()
    if not path.is_relative_to(run.resolve()):
        raise BadInputError(f"{shown(run)}: names {folder!r}, which is outside it. Repeat the run.")
    return path


def _continues(run: list[Part], part: Part) -> bool:
    ours, theirs = merged(run).shards, part.summary.shards
    if not ours or not theirs or (ours.count, ours.division) != (theirs.count, theirs.division):
        return False
    # Shards far apart in time are of two runs. Else an old one would hide a missing one.
    began = [datetime.fromisoformat(p.summary.started) for p in (run[0], part) if p.summary.started]
    apart = bool(began) and began[-1] - began[0] > _ONE_RUN
    return not apart and not set(ours.present) & set(theirs.present)


def _history(folder: Path) -> History:
    packed = folder / f"{store.FILE}.gz"
    return store.read(packed if packed.exists() else folder / store.FILE)


def _judged(
    part: Part, folder: str, history: History, baselines: Sequence[History], old: Result | None
) -> Result:
    where = part.folder / folder
    judgement = judgement_of(history, baselines, where)
    made = results.of(history, baselines, judgement, folder=where, again=old.again if old else "")
    made.parameters = old.parameters if old else ""
    part.pages[folder] = results.page(made, judgement, history, baselines, where)
    return made


def _add_the_unlisted(part: Part) -> None:
    """Add a result for each trial that was under way, or just done, when its run was killed."""
    for folder in _unlisted(part):
        try:
            history = _history(part.folder / folder)
            named = [] if history.is_cut_short else history.baseline_folders
            baselines = [_history(inside(part.folder, baseline)) for baseline in named]
        except BadInputError:
            continue  # It had not got as far as its first record.
        part.summary.results.append(_judged(part, folder, history, baselines, None))


def _unlisted(part: Part) -> Iterator[str]:
    listed = {result.folder for result in part.summary.results}
    found = (f"trials/{path.name}" for path in sorted(part.folder.glob("trials/*")))
    return (folder for folder in found if folder not in listed)
