"""Put the parts of a divided search together, so that the next search can go on from the whole."""

import shlex
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from reconverge.base.files import shown, unused, write_whole
from reconverge.explore import state
from reconverge.explore.ledger import Coverage
from reconverge.explore.state import Finding, State
from reconverge.reports import bug_report
from reconverge.reports.runs import inside


def into(out: Path, runs: Sequence[Path]) -> State | None:
    """Write the whole search and its findings into a report's folder. None if these are none."""
    shutil.rmtree(out / "findings", ignore_errors=True)
    (out / state.FILE).unlink(missing_ok=True)
    parts = {run: state.read(run) for run in runs if (run / state.FILE).exists()}
    if not (every := list(parts.values())):
        return None
    findings = sorted(_findings(parts, out), key=lambda finding: finding.mildness)
    changes = _totals(every) | _plans(every)
    changes["findings"] = [finding for finding in findings if not finding.why_not_counted]
    changes["not_counted"] = [finding for finding in findings if finding.why_not_counted]
    whole = every[0].model_copy(update=changes)
    whole.write(out)
    return whole


def _totals(parts: list[State]) -> dict[str, object]:
    return {
        # The passes of parts that tested different code are not to be reused.
        "code": parts[0].code if len({part.code for part in parts}) == 1 else "",
        "seconds": max(part.seconds for part in parts),
        "trials": sum(part.trials for part in parts),
        "stopped": max(part.stopped for part in parts),
        "known_bugs": sorted({title for part in parts for title in part.known_bugs}),
        "unconfirmed": [text for part in parts for text in part.unconfirmed],
        "unexplained": sum(part.unexplained for part in parts),
        "awaiting_replay": sorted({text for part in parts for text in part.awaiting_replay}),
    }


def _plans(parts: list[State]) -> dict[str, object]:
    """What the parts have run, and what is still due."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for part in parts:
        for kind, coverage in part.coverage.items():
            counts[kind].update(coverage.model_dump())
    due = {derived.key: derived for part in parts for derived in part.due}
    done = {key for part in parts for key in part.done} - due.keys()
    return {
        "coverage": {kind: Coverage(**counts[kind]) for kind in sorted(counts)},
        "done": sorted(done),
        "not_passed": sorted({key for part in parts for key in part.not_passed} & done),
        "due": list(due.values()),
        "done_earlier": sum(part.done_earlier for part in parts),
    }


def _findings(parts: dict[Path, State], out: Path) -> Iterator[Finding]:
    """One for each cause, with its folder copied."""
    by_cause = defaultdict(list)
    for run, part in parts.items():
        # What one part has kept apart stays apart.
        alike: Counter[object] = Counter()
        for finding in (*part.findings, *part.not_counted):
            key = (finding.cause or finding.faults, finding.heals, bool(finding.why_not_counted))
            alike[key] += 1
            by_cause[key, alike[key]].append((run, finding))
    for (run, first), *others in by_cause.values():
        place = unused(out / "findings" / Path(first.folder).name)
        shutil.copytree(inside(run, first.folder), place, dirs_exist_ok=True)
        words = shlex.split(first.again)
        plan = words.index("--fault") + 1
        words[plan] = shown(place / Path(words[plan]).name)
        draft = place / bug_report.FILE
        text = draft.read_text(encoding="utf-8").replace(first.again, shlex.join(words))
        write_whole(draft, text)
        plans = [text for _, other in others for text in (other.faults, *other.other_plans)]
        changes = {"folder": f"findings/{place.name}", "again": shlex.join(words)}
        yield first.model_copy(update=changes | {"other_plans": [*first.other_plans, *plans]})
