"""Put the parts of a divided search together, so that the next search can go on from the whole."""

import shlex
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from reconverge.base.files import shown, unused
from reconverge.explore import state
from reconverge.explore.ledger import Coverage
from reconverge.explore.state import Finding, State
from reconverge.reports.runs import inside


def into(out: Path, runs: Sequence[Path]) -> State | None:
    """Write the whole search and its findings into a report's folder. None if these are none."""
    shutil.rmtree(out / "findings", ignore_errors=True)
    (out / state.FILE).unlink(missing_ok=True)
    parts = {run: state.read(run) for run in runs if (run / state.FILE).exists()}
    if not (every := list(parts.values())):
        return None
    findings = sorted(_findings(parts, out), key=lambda finding: finding.mildness)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for kind, coverage in (item for part in every for item in part.coverage.items()):
        counts[kind].update(coverage.model_dump())
    due = {derived.key: derived for part in every for derived in part.due}
    changes = {
        "format": min(part.format for part in every),
        "seconds": max(part.seconds for part in every),
        "trials": sum(part.trials for part in every),
        "stopped": max(part.stopped for part in every),
        "findings": [each for each in findings if not each.why_not_counted],
        "not_counted": [each for each in findings if each.why_not_counted],
        "known_bugs": sorted({title for part in every for title in part.known_bugs}),
        "unconfirmed": [text for part in every for text in part.unconfirmed],
        "coverage": {kind: Coverage(**counts[kind]) for kind in sorted(counts)},
        "done": sorted(done := {key for part in every for key in part.done} - due.keys()),
        "not_passed": sorted({key for part in every for key in part.not_passed} & done),
        "unexplained": sum(part.unexplained for part in every),
        "awaiting_replay": sorted({text for part in every for text in part.awaiting_replay}),
        "due": list(due.values()),
        "done_earlier": sum(part.done_earlier for part in every),
    }
    whole = every[0].model_copy(update=changes)
    whole.write(out)
    return whole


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
        plans = [text for _, other in others for text in (other.faults, *other.other_plans)]
        changes = {"folder": f"findings/{place.name}", "again": shlex.join(words)}
        yield first.model_copy(update=changes | {"other_plans": [*first.other_plans, *plans]})
