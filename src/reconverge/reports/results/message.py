"""A judgement in words: what broke, what was injected, and what to do next."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml

from reconverge.base.files import shown
from reconverge.base.printable import plain
from reconverge.history import logs
from reconverge.history.history import History
from reconverge.history.records import Change, Lifecycle, Skip
from reconverge.history.timeline import name_of
from reconverge.judge.contracts import stays_settled, waits
from reconverge.judge.contracts.outcome import ContractViolation
from reconverge.judge.contracts.users_own import UsersContract
from reconverge.judge.verdict import Judged, Judgement
from reconverge.kube import conditions
from reconverge.kube.resources import Object
from reconverge.reports import later, parting, source_line
from reconverge.reports.pages import timeline

_SHOWN = 4
_REPEATED = 10
# A sound controller meets conflicts all the time.
_CONFLICT = "the object has been modified"
_WHY = "Say why."


def fact(label: str, text: str) -> str:
    return f"  {label:<12} {text}"


def lines(
    history: History, baselines: Sequence[History], judgement: Judgement, folder: Path, again: str
) -> Iterator[str]:
    if judgement.verdict != "passed":
        yield from causes(history, baselines, judgement)
        yield fact("timeline", shown(folder / timeline.FILE))
        if again:
            yield fact("run again", again)


def causes(history: History, baselines: Sequence[History], judgement: Judgement) -> Iterator[str]:
    if judgement.reason:
        yield f"{judgement.verdict}: {judgement.reason}"
    broken = [judged for judged in judgement.contracts if judged.outcome.status == "broken"]
    has_run_away = any(map(_runs_away, broken))
    # What no known bug explains comes first. A target that runs away misses deadlines for that.
    for judged in sorted(broken, key=lambda j: (not _new(j, judgement), not _runs_away(j))):
        new = _new(judged, judgement)
        known = (
            violation
            for violation in judged.outcome.violations
            if not judgement.is_unexplained(violation)
        )
        yield from _violations([*new, *known], new)
        if new and not has_run_away and (advice := _way_to_allow(judged, new, history)):
            yield advice
    yield from _seen_inside(history, judgement)
    resources = {violation.object.resource for violation in judgement.violations}
    if broken and (parted := parting.of(history, baselines, resources)):
        yield fact("they part", plain(f"at {history.clock(parted.t):.1f} s: {parted.did}", 400))
        if parted.never_did:
            yield fact("it never did", plain(parted.never_did, 400))
    if faults := "; ".join(of_faults(history)):
        yield fact("faults", faults)
    for bug in judgement.bugs:
        yield fact("known bug", f"{bug.title} ({bug.link or 'not yet reported'})")


def _seen_inside(history: History, judgement: Judgement) -> Iterator[str]:
    """What only an instrumented target shows."""
    cut = sum(skip.seconds for skip in history.of(Skip) if skip.slept_through)
    if cut and any(violation.deadline for violation in judgement.violations):
        yield fact("skipped", f"{cut:.0f} s of waiting, in which none of the target's own code ran")
    if ahead := later.of(history, judgement):
        yield fact("later", ahead.sentence)
    if line := line_at_fault(history, judgement):
        yield fact("source", plain(line.sentence, 400))
        if line.callers:
            yield fact("called from", plain(", ".join(line.callers[:_SHOWN]), 400))
        if line.lost:
            yield fact("lost", plain(line.lost, 400))


def line_at_fault(history: History, judgement: Judgement) -> source_line.SourceLine | None:
    violations = judgement.unexplained or judgement.violations
    if all((violation.time or 0.0) > history.end for violation in violations):
        history = history.with_its_look_ahead()
    return source_line.of(history, violations[:_SHOWN]) if violations else None


def of_baseline(baseline: History, flaw: str | ContractViolation, folder: Path) -> str:
    """Why a baseline failed, with what the target itself had to say."""
    if isinstance(flaw, str):
        return f"the baseline failed ({shown(folder / timeline.FILE)}): {flaw}"
    work = baseline.work_began
    writes = list(dict.fromkeys(write.describe() for write in baseline.writes(after=work)))
    exits = [f"{e.component} with {e.code}" for e in baseline.of(Lifecycle) if e.event == "exited"]
    logged = [f"{name}: {text}" for _, name, text in logs.lines(baseline.header, folder)]
    events = (change.object for change in baseline.of(Change) if change.plural == "events")
    warnings = [str(event.get("message", "")) for event in events if event.get("type") == "Warning"]
    facts = {
        "it wrote": plain(", ".join(writes)) or "nothing after the first step",
        "last refusal": plain(waits.last_refusal(baseline)),
        "last warning": plain("".join(warnings[-1:])),
        "it exited": plain(", ".join(exits)),
        "its log ends": plain("".join(logged[-1:])),
    }
    first = f"the baseline failed, with no fault ({shown(folder / timeline.FILE)}):"
    said = (fact(label, text) for label, text in (*flaw.evidence, *facts.items()) if text)
    return "\n".join([f"{first} {flaw.contract}: {flaw.sentence}", *said])


def of_work(history: History) -> str:
    """What the target did, for the user to see if that is its work."""
    made = Counter(change.plural for change in history.created() if not change.background)
    answered = set(history.written_by_user()) & history.written_by_target()
    states = [
        f"{name_of(change)}: {_status(change.object)}"
        for change in history.standing()
        if change.identity in answered
    ]
    counts = ", ".join(f"{plural} ({count})" for plural, count in made.items())
    return plain(f"it made {counts or 'nothing'}. {'; '.join(states)}".strip(), 400)


def of_repeated_error(baseline: History, folder: Path) -> str:
    """A warning, if the target logs one error again and again with no fault. Otherwise empty."""
    work = baseline.work_began
    logged = logs.lines(baseline.header, folder)
    said = (text for t, _, text in logged if t > work and _CONFLICT not in text)
    errors = Counter(found[1] for text in said if (found := logs.ERROR_FIELD.search(text)))
    return "".join(
        f"its log says {count} times: {plain(error)}. If that keeps it from its work, fix it "
        "first: the verdicts cover only what it did."
        for error, count in errors.most_common(1)
        if count >= _REPEATED
    )


def of_late_work(baseline: History) -> str:
    """A warning, if the target's timers undo what it had settled on. Otherwise empty."""
    longer = baseline.with_its_look_ahead()
    standing = {change.uid for change in longer.standing()}
    made = (c for c in longer.created() if c.t > baseline.end and c.uid in standing)
    deeds = [f"makes {name_of(change)}" for change in made]
    deeds += [
        f"sets {name_of(flip.change)} {flip.path} from {flip.before} to {flip.after}"
        for flip in stays_settled.flips(baseline)
    ]
    if not deeds:
        return ""
    return (
        f"in the next 24 hours of its timers it {plain(' and '.join(deeds[:2]))}. Trials may do "
        "the same, so check that it should."
    )


def _status(obj: Object) -> str:
    shown = [
        f"{condition.get('type')}={condition.get('status')}"
        for condition in conditions.conditions_of(obj)
    ]
    return ", ".join(shown) or conditions.spell(obj.get("status") or "no status")


def _runs_away(judged: Judged) -> bool:
    return any(violation.details.get("runs_away") for violation in judged.outcome.violations)


def _new(judged: Judged, judgement: Judgement) -> list[ContractViolation]:
    return [
        violation for violation in judged.outcome.violations if judgement.is_unexplained(violation)
    ]


def _violations(
    found: Sequence[ContractViolation], new: Sequence[ContractViolation]
) -> Iterator[str]:
    """Violations with one sentence share it, and the moment at which the first of them shows."""
    for sentence, group in itertools.groupby(found[:_SHOWN], lambda violation: violation.sentence):
        alike = list(group)
        yield f"{alike[0].contract}: {sentence}"
        if not alike[1:]:
            yield from (fact(*evidence) for evidence in alike[0].evidence)
            continue
        for violation in alike:
            label, text = violation.evidence[0] if violation.evidence else ("", "")
            name = (
                ""
                if str(violation.object) in text or label == "differs"
                else f"{violation.object}: "
            )
            if new and violation not in new:
                text += " (a known bug)"
            yield fact(label, name + text)
        earliest = min(
            alike, key=lambda violation: float("inf") if violation.time is None else violation.time
        )
        yield from (
            fact(*evidence) for evidence in earliest.evidence if evidence[0] == "first shown"
        )
    if found[_SHOWN:]:
        yield fact("and", f"{len(found) - _SHOWN} more")


def _way_to_allow(judged: Judged, new: Sequence[ContractViolation], history: History) -> str | None:
    """The line of the target file with which these violations would not count."""
    if not judged.contract or isinstance(judged.contract, UsersContract):
        return None
    if "step" in new[0].details and (timeout := new[0].details.get("timeout")):
        longer = f"timeout: {2 * float(str(timeout)):g}s"
        return fact(
            "to allow it", f"if it is only slow, give step {new[0].details['step']} `{longer}`"
        )
    entry: dict[str, object] = {"name": judged.name}
    if all(violation.ignore for violation in new):
        # A later `ignore` takes the place of an earlier one, so it repeats that.
        patterns = (
            *getattr(judged.contract, "ignore", ()),
            *(violation.ignore for violation in new),
        )
        entry["ignore"] = list(dict.fromkeys(patterns))
    else:
        entry |= {"drop": True, "plans": [history.header.plan]}
    entry["reason"] = _WHY
    line = yaml.safe_dump(entry, default_flow_style=True, sort_keys=False, width=2**20).strip()
    return fact("to ignore it", f"add under `contracts`: - {line}")


def of_faults(history: History) -> Iterator[str]:
    for firing in history.firings():
        if not firing.hits:
            yield f"{firing.armed.title} (never fired)"
            continue
        began, ended = firing.span
        times = [
            f"{history.clock(t):.1f}" for t in (began, history.end if ended is None else ended)
        ]
        hits = f"{len(firing.hits)} {'hits' if len(firing.hits) > 1 else 'hit'}"
        span = (" to " if times[0].startswith("-") else "-").join(dict.fromkeys(times))
        yield f"{firing.armed.title} ({hits}, {span} s)"
