"""A judgement in words: what broke, what was injected, and what to do next."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml

from reconverge.base.files import shown
from reconverge.base.printable import plain
from reconverge.comparison import parting
from reconverge.contracts import waits
from reconverge.contracts.outcome import Violation
from reconverge.contracts.users_own import UsersContract
from reconverge.history import logs
from reconverge.history.history import History
from reconverge.history.records import Change, Lifecycle
from reconverge.history.timeline import name_of
from reconverge.judge.verdict import Judged, Judgement
from reconverge.kube import conditions
from reconverge.kube.resources import Object
from reconverge.pages import timeline

_SHOWN = 4
_REPEATED = 10
# A sound controller meets conflicts all the time.
_CONFLICT = "the object has been modified"
# As zap, klog and logfmt write an error.
_LOGGED_ERROR = re.compile(r'\berr(?:or)?(?:": ?|=)"((?:[^"\\]|\\.)+)"')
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
    broken = [each for each in judgement.contracts if each.outcome.status == "broken"]
    # What no known bug explains comes first.
    for judged in sorted(broken, key=lambda each: not _new(each, judgement)):
        new = _new(judged, judgement)
        known = (each for each in judged.outcome.violations if not judgement.is_unexplained(each))
        yield from _violations([*new, *known], new)
        if new and (line := _way_to_allow(judged, new, history)):
            yield line
    resources = {each.object.resource for each in judgement.violations}
    if broken and (parted := parting.of(history, baselines, resources)):
        yield fact("they part", plain(f"at {history.clock(parted.t):.1f} s: {parted.did}", 400))
        if parted.never_did:
            yield fact("it never did", plain(parted.never_did, 400))
    if faults := "; ".join(_faults(history)):
        yield fact("faults", faults)
    for bug in judgement.bugs:
        yield fact("known bug", f"{bug.title} ({bug.link or 'not yet reported'})")


def of_baseline(baseline: History, flaw: str | Violation, folder: Path) -> str:
    """Why a baseline failed, with what the target itself had to say."""
    if isinstance(flaw, str):
        return f"the baseline failed ({shown(folder / timeline.FILE)}): {flaw}"
    work = baseline.work_began
    writes = list(dict.fromkeys(write.describe() for write in baseline.writes(after=work)))
    exits = [f"{e.component} with {e.code}" for e in baseline.of(Lifecycle) if e.event == "exited"]
    logged = [f"{name}: {text}" for _, name, text in logs.lines(baseline.header, folder)]
    events = (each.object for each in baseline.of(Change) if each.plural == "events")
    warnings = [str(each.get("message", "")) for each in events if each.get("type") == "Warning"]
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


def of_work(baseline: History) -> str:
    """What the target did up to the first `settle`, for the user to see if that is its work."""
    then = baseline.up_to(next(baseline.settled())[1].t)
    made = Counter(change.plural for change in then.created() if not change.background)
    answered = set(then.given()) & then.written()
    states = [
        f"{name_of(change)}: {_status(change.object)}"
        for change in then.standing()
        if change.identity in answered
    ]
    counts = ", ".join(f"{plural} ({count})" for plural, count in made.items())
    return plain(f"it made {counts or 'nothing'}. {'; '.join(states)}".strip(), 400)


def of_repeated_error(baseline: History, folder: Path) -> str:
    """A warning, if the target logs one error again and again with no fault. Otherwise empty."""
    work = baseline.work_began
    logged = logs.lines(baseline.header, folder)
    said = (text for t, _, text in logged if t > work and _CONFLICT not in text)
    errors = Counter(found[1] for text in said if (found := _LOGGED_ERROR.search(text)))
    return "".join(
        f"its log says {count} times: {plain(error)}. If that keeps it from its work, mend it "
        "first: the verdicts cover only what it did."
        for error, count in errors.most_common(1)
        if count >= _REPEATED
    )


def _status(obj: Object) -> str:
    shown = [f"{each.get('type')}={each.get('status')}" for each in conditions.conditions_of(obj)]
    return ", ".join(shown) or conditions.spell(obj.get("status") or "no status")


def _new(judged: Judged, judgement: Judgement) -> list[Violation]:
    return [each for each in judged.outcome.violations if judgement.is_unexplained(each)]


def _violations(found: Sequence[Violation], new: Sequence[Violation]) -> Iterator[str]:
    """Violations with one sentence share it, and the moment at which the first of them shows."""
    for sentence, group in itertools.groupby(found[:_SHOWN], lambda each: each.sentence):
        alike = list(group)
        yield f"{alike[0].contract}: {sentence}"
        if not alike[1:]:
            yield from (fact(*each) for each in alike[0].evidence)
            continue
        for each in alike:
            label, text = each.evidence[0] if each.evidence else ("", "")
            name = "" if str(each.object) in text or label == "differs" else f"{each.object}: "
            yield fact(label, name + text + " (a known bug)" * bool(new and each not in new))
        earliest = min(alike, key=lambda each: float("inf") if each.time is None else each.time)
        yield from (fact(*each) for each in earliest.evidence if each[0] == "first shown")
    if found[_SHOWN:]:
        yield fact("and", f"{len(found) - _SHOWN} more")


def _way_to_allow(judged: Judged, new: Sequence[Violation], history: History) -> str | None:
    """The line of the target file with which these violations would not count."""
    if not judged.contract or isinstance(judged.contract, UsersContract):
        return None
    if "step" in new[0].details and (timeout := new[0].details.get("timeout")):
        longer = f"timeout: {2 * float(str(timeout)):g}s"
        return fact(
            "to allow it", f"if it is only slow, give step {new[0].details['step']} `{longer}`"
        )
    entry: dict[str, object] = {"name": judged.name}
    if all(each.ignore for each in new):
        # A later `ignore` takes the place of an earlier one, so it repeats that.
        patterns = (*getattr(judged.contract, "ignore", ()), *(each.ignore for each in new))
        entry["ignore"] = list(dict.fromkeys(patterns))
    else:
        entry |= {"drop": True, "plans": [history.header.plan]}
    entry["reason"] = _WHY
    line = yaml.safe_dump(entry, default_flow_style=True, sort_keys=False, width=2**20).strip()
    return fact("to ignore it", f"add under `contracts`: - {line}")


def _faults(history: History) -> Iterator[str]:
    for firing in history.firings():
        if not firing.hits:
            yield f"{firing.armed.title} (never fired)"
            continue
        began, ended = firing.span
        times = [
            f"{history.clock(t):.1f}" for t in (began, history.end if ended is None else ended)
        ]
        hits = f"{len(firing.hits)} hit{'s' * (len(firing.hits) > 1)}"
        span = (" to " if times[0].startswith("-") else "-").join(dict.fromkeys(times))
        yield f"{firing.armed.title} ({hits}, {span} s)"
