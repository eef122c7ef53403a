"""Evidence that a text which differs from the baselines' texts still means the same."""

import itertools
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from reconverge.history import secrets
from reconverge.history.deltas import shared_start
from reconverge.history.records import Change
from reconverge.judge.compare import signatures
from reconverge.judge.compare.fields import leaves
from reconverge.judge.compare.placement import PLACED, without_places
from reconverge.judge.compare.renaming import CLOCK_SLACK, NOW, TIME, UUID, Renamer, moment_of

VARIES = "the baselines vary at this place"
BY_THE_SERVER = "the server made the value"
_MADE_UP = "each run makes this value up"
_MEASURED = "each run measures another number here"
_COUNTING = "the number here was still counting by itself at the end of each run"
_AS_FAR = "the time lies as far from now as in the baselines"
_OTHER_KEY = "the runs were saved with different keys, so their digests cannot be compared"

_DURATION = r"(?:\d+(?:\.\d+)?(?:ns|µs|us|ms|s|m|h))+\b"
_NUMBER = r"(?<![\d.])\d+\.\d+(?![\w.])"
_AMOUNT = re.compile(rf"\d+|{_NUMBER}|{_DURATION}")
_TOKEN = re.compile(
    rf"{TIME}|{UUID}|{re.escape(NOW)}|{secrets.DIGEST.pattern}"
    # Base64, such as the body of a certificate, is one token whatever signs it holds.
    r"|(?<![\w+/-])(?=[\w+/-]*[A-Z][\w+/-]*[A-Z])(?=[\w+/-]*[a-z])[\w+/-]{20,}(?:\n[\w+/]+)*=*"
    rf"|{_DURATION}|{_NUMBER}|[A-Za-z0-9]+|.",
    re.DOTALL,
)
_ITEM = re.compile(r"[^\s,;\[\]{}]+")
_WORDS = re.compile(r"(?=.*[aeiouyAEIOUY])(?:[A-Z]+|(?:[A-Z]?[a-z]{2,}+)+)\d?\d?")
# Whole numbers that lie closer together than this are a count. Others are a measurement.
_COUNT_SPREAD = 8
_FEWEST_TICKS = 3
_CONTEXT = 2_000


class Side(NamedTuple):
    """What one run has at a place, and the object that has it."""

    value: Any
    renamer: Renamer
    change: Change

    def holding(self, value: Any) -> "Side":
        return Side(value, self.renamer, self.change)


class VaryingToken(NamedTuple):
    """A token that varies. Wherever the baselines have the same ones, the trial must too."""

    usual: tuple[str, ...]
    ours: str
    is_made_up: bool


class Likeness(NamedTuple):
    evidence: str
    links: Sequence[VaryingToken] = ()


def is_usual_order(ours: Sequence[object], usual: Sequence[Sequence[object]]) -> bool:
    """Whether the same items are in a baseline's order, or only those moved that move there."""
    columns = zip(ours, *usual, strict=True)
    return all(item == first or len({first, *others}) > 1 for item, first, *others in columns)


def likeness(path: str, ours: Side, usual: Sequence[Side]) -> Likeness | None:
    """None if there is no evidence."""
    ours, *usual = _without_common_ends([ours, *usual])
    items, usual_items = _ITEM.findall(ours.value), [_ITEM.findall(side.value) for side in usual]
    is_shuffled = all(sorted(other) == sorted(items) for other in usual_items)
    if is_shuffled and any(other != usual_items[0] for other in usual_items):
        return Likeness(VARIES) if is_usual_order(items, usual_items) else None
    if path.lower().endswith("generation") and all(map(_is_a_generation, (ours, *usual))):
        return Likeness(BY_THE_SERVER)
    return _likeness_of_signatures(path, ours, usual) or _likeness_of_places(path, ours, usual)


def _likeness_of_places(path: str, ours: Side, usual: Sequence[Side]) -> Likeness | None:
    """Compare what is left without the names of the pods' nodes and zones."""
    sides = [ours, *usual]
    texts = [side.value for side in sides]
    if (left := without_places(texts, [side.renamer.placement for side in sides])) is None:
        return None
    ours, *usual = map(Side.holding, sides, left)
    found = _likeness_of_tokens(path, ours, usual)
    return found._replace(evidence=PLACED) if found and left != texts else found


def _likeness_of_signatures(path: str, ours: Side, usual: Sequence[Side]) -> Likeness | None:
    """Compare what is left of an annotation without its object's own versions, if it is made up."""
    sides = [ours, *usual]
    left = [signatures.without_own_versions(path, *side) for side in sides]
    if left == [side.value for side in sides]:
        return None
    ours, *usual = map(Side.holding, sides, left)
    found = _likeness_of_tokens(path, ours, usual)
    if found and found.evidence == _MADE_UP:
        return Likeness(signatures.OWN_VERSION, found.links)
    return None


def _likeness_of_tokens(path: str, ours: Side, usual: Sequence[Side]) -> Likeness | None:
    """Compare texts token by token, with those baselines that have as many tokens."""
    tokens = _TOKEN.findall(ours.value)
    rows = [[side.holding(token) for token in _TOKEN.findall(side.value)] for side in usual]
    rows = [row for row in rows if len(row) == len(tokens)]
    columns = list(zip(tokens, *rows, strict=True))
    evidence, links, fitting = VARIES, [], set(range(len(rows)))
    differing = sum(any(side.value != token for side in column) for token, *column in columns)
    for token, *column in columns:
        seen = tuple(side.value for side in column)
        if not seen or set(seen) == {token}:
            continue
        free = _why_free(ours.holding(token), column, is_whole=len(tokens) == 1)
        may_count = not free and differing == 1 and all(map(str.isdecimal, (token, *seen)))
        if may_count and all(_still_counts(side, path) for side in (*usual, ours)):
            free = _COUNTING
        evidence = free or evidence
        if not free:
            # All tokens that are not free must be those of one baseline.
            fitting &= {number for number, other in enumerate(seen) if other == token}
        if len(set(seen)) > 1 and free in (None, VARIES, _MADE_UP):
            links.append(VaryingToken(seen, token, free == _MADE_UP))
    return Likeness(evidence, links) if fitting else None


def _without_common_ends(sides: list[Side]) -> list[Side]:
    """To split a long text into tokens takes seconds, and what all share decides nothing."""
    texts = [side.value for side in sides]
    start = max(0, shared_start(min(texts), max(texts)) - _CONTEXT)
    backwards = [text[start:][::-1] for text in texts]
    end = max(0, shared_start(min(backwards), max(backwards)) - _CONTEXT)
    return [side.holding(side.value[start : len(side.value) - end]) for side in sides]


def _still_counts(side: Side, path: str) -> bool:
    """Whether the value went on changing after the workload was done, up to the run's end."""
    history = side.renamer.history
    done = max((end.t for step, end in history.steps() if step.action != "pause"), default=0.0)
    versions = [
        (change.t, [field.value for field in leaves(change.object) if field.path == path])
        for change in history.lives.get(side.change.uid, ())
    ]
    ticks = [t for (_, old), (t, new) in itertools.pairwise(versions) if t > done and old != new]
    gaps = [later - earlier for earlier, later in itertools.pairwise(ticks)]
    return len(ticks) >= _FEWEST_TICKS and history.end - ticks[-1] <= 2 * max(gaps)


def _is_a_generation(side: Side) -> bool:
    """Whether it is the generation that its object, or an owner, has now."""
    meta, lives = side.change.object["metadata"], side.renamer.history.lives
    uids = (side.change.uid, *(owner["uid"] for owner in meta.get("ownerReferences", ())))
    objects = (lives[uid][-1].object for uid in uids if uid in lives)
    return any(str(obj["metadata"].get("generation")) == side.value for obj in objects)


def _why_free(ours: Side, usual: Sequence[Side], *, is_whole: bool) -> str | None:
    sides, token, seen = (ours, *usual), ours.value, [side.value for side in usual]
    versions = set(map(_version, usual))
    if len(names := {name for name, _ in versions}) == 1 and (name := names.pop()):
        # A copy of an older version is stale, unless a baseline's is too.
        return BY_THE_SERVER if _version(ours) in {*versions, (name, True)} else None
    if all(secrets.DIGEST.fullmatch(side.value) for side in sides):
        return _why_another_secret(ours, usual)
    if all(side.value in side.renamer.suffixes for side in sides):
        return _MADE_UP
    if (is_as_far := _is_as_far(ours, usual)) is not None:
        return _AS_FAR if is_as_far else None
    if all(map(_AMOUNT.fullmatch, seen)):
        return _why_another_number(token, usual, is_whole=is_whole)
    return _MADE_UP if _are_fresh(usual) and _is_made_up(token, seen) else None


def _are_fresh(usual: Sequence[Side]) -> bool:
    """Whether most runs have a value of their own, or else each cluster has."""
    seen = {side.value for side in usual}
    by_cluster = {(side.renamer.cluster, side.value) for side in usual}
    is_one_each = len(seen) == len(by_cluster) == len({cluster for cluster, _ in by_cluster})
    return len(seen) > 1 and (len(seen) > len(usual) / 2 or is_one_each)


def _version(side: Side) -> tuple[str, bool]:
    """The object whose resourceVersion it is, if any, and whether that is the object's last."""
    # A cluster has used its first hundred versions before it is ready, and small numbers abound.
    name, uid = side.renamer.versions.get(side.value, ("", "")) if side.value[2:] else ("", "")
    return name, side.renamer.latest.get(uid) == side.value


def _why_another_secret(ours: Side, usual: Sequence[Side]) -> str | None:
    keys = {side.renamer.history.header.digest_key for side in (ours, *usual)}
    if len(keys) > 1 or "" in keys:
        return _OTHER_KEY
    lengths = [secrets.rough_length(side.value) for side in usual]
    is_as_long = min(lengths) - 1 <= secrets.rough_length(ours.value) <= max(lengths) + 1
    return _MADE_UP if is_as_long and _are_fresh(usual) else None


def _is_as_far(ours: Side, usual: Sequence[Side]) -> bool | None:
    """None if the baselines do not hold times."""
    spans = [span for side in usual if (span := _from_now(side))]
    if len(spans) < len(usual):
        return None
    least, most = min(low for low, _ in spans), max(high for _, high in spans)
    jitter = max(0.0, max(low for low, _ in spans) - min(high for _, high in spans))
    if jitter > 60 and usual[0].value[:10].isdecimal():
        return None  # They are numbers that only look like Unix times.
    slack = CLOCK_SLACK
    if len({side.value for side in usual}) > 1:
        slack += 2 * jitter + max(abs(least), abs(most)) / 20
    span = _from_now(ours)
    return span is not None and span[0] <= most + slack and span[1] >= least - slack


def _from_now(side: Side) -> tuple[float, float] | None:
    """How far ahead a time was when it was written, at the least and at the most."""
    if side.value == NOW:
        return 0.0, 0.0
    if (moment := moment_of(side.value)) is None:
        return None
    ahead = moment - side.renamer.started
    return ahead - side.change.t, ahead


def _why_another_number(token: str, usual: Sequence[Side], *, is_whole: bool) -> str | None:
    seen = [side.value for side in usual]
    if len(set(seen)) < 2 or not _AMOUNT.fullmatch(token):
        return None
    if all(re.fullmatch(_DURATION, value) for value in (token, *seen)):
        return _MEASURED
    if all(value.isdecimal() and len(value) < 20 for value in (token, *seen)):
        least, most = min(map(int, seen)), max(map(int, seen))
        spread = most - least
        if spread < _COUNT_SPREAD or not _are_fresh(usual):
            return VARIES if token not in seen and least < int(token) < most else None
        if is_whole and not least - 3 * spread <= int(token) <= most + 10 * spread:
            return None
    return _MEASURED if re.search("[1-9]", token) else None


def _is_made_up(token: str, seen: list[str]) -> bool:
    """Whether the baselines hold random tokens, and this is one of their sort."""
    shortest, longest = min(map(len, seen)), max(map(len, seen))
    # Words are states, unless so many baselines never have the same one twice.
    are_states = all(map(_WORDS.fullmatch, seen)) and not len(set(seen)) == len(seen) > 3
    if are_states or shortest < 4:
        return False
    if not 0.7 * shortest <= len(token) <= longest / 0.7:
        return False
    sorts = (
        sort for sort in (UUID, "[0-9a-f]+") if all(re.fullmatch(sort, value) for value in seen)
    )
    return bool(re.fullmatch(next(sorts, r"[\w+/=\n-]+"), token))
