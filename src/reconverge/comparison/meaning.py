"""Whether a value that differs from the baselines' means something else, or is only noise."""

import re
from collections.abc import Collection, Iterable, Sequence

from reconverge.comparison.fields import ARBITRARY, Field
from reconverge.kube import conditions
from reconverge.kube.resources import Object

_ERROR_WORDS = re.compile(
    r"fail|error|refus|denied|forbidden|timed? ?out|unable|cannot|could ?n.t|unavailable|degraded"
    r"|exceeded|conflict|etcdserver|too many requests|\beof\b|reset by peer|exception|back-?off"
    r"|retry",
    re.IGNORECASE,
)
_OVER = re.compile(r"recover|resolved|cleared|\b(no|0) ?(more )?(error|fail)", re.IGNORECASE)
# A key or a certificate may hold any letters by chance.
_BLOB = re.compile(r"[\w+/=]{40,}")
_NO_ADDRESS = re.compile(r"\b(0\.0\.0\.0|127\.0\.0\.1)\b")
_OF_A_TEMPLATE = (
    *(".controller-revision-hash", ".pod-template-hash"),
    *(".status.currentRevision", ".status.updateRevision"),
)
_COUNTED = (
    r"(retr(y|ie)|attempt|trie|failure|error|restart|reconcil(e|iation)|sync|conflict|requeue)"
)
_COUNTER = re.compile(
    rf"(?!.*(max|limit|left|remaining|consecutive|current))(.* )?"
    rf"({_COUNTED}s|attempt|({_COUNTED}s?|fail(ed)?) (count|counter|total|number))"
    rf"|(.* )?last {_COUNTED} (time|timestamp|at)"
)
_OF_THE_PAST = re.compile(r"history|previous", re.IGNORECASE)
_OF_A_COUNT = re.compile(r"revision|generation|version|serial|epoch", re.IGNORECASE)
_BAD_IF_TRUE = re.compile(
    r"degrad|fail|error|stall|retry|un(available|healthy|reachable)|not[a-z]|invalid|throttl"
    r"|pressure|blocked|stuck|reconciling|progressing|trouble",
    re.IGNORECASE,
)
_GOOD_IF_TRUE = re.compile(r"ready|available|healthy|synced|succe|reachable|valid|reconciled", re.I)


def error_words(text: str) -> set[str]:
    """The words with which a text reports an error, unless it says that the error is over."""
    found = _ERROR_WORDS.findall(_BLOB.sub("", text))
    return set() if _OVER.search(text) else {word.lower() for word in found}


def is_reordered(value: str, usual: str) -> bool:
    """Whether two texts list the same things in another order."""
    return sorted(_items(value)) == sorted(_items(usual))


def _items(text: str) -> list[str]:
    return re.split(r"[\s,;\[\]{}]+", text)


def counts_attempts(field: Field) -> bool:
    """Whether a field of a status, or an annotation, is named as a record of past attempts."""
    if field.key[0] != ".status" and field.key[:2] != (".metadata", ".annotations"):
        return False
    name = field.key[-1].rpartition("/")[2]
    words = " ".join(re.findall(r"[A-Z]?[a-z]+", name)).lower()
    return (field.value.isdecimal() or field.value == ARBITRARY) and bool(_COUNTER.fullmatch(words))


def departs_from(value: str, usual: Collection[str]) -> bool:
    """Whether a new value is of another kind than the various ones that the baselines have."""
    if error_words(value) - set().union(*map(error_words, usual)):
        return True
    if _NO_ADDRESS.search(value) and not any(map(_NO_ADDRESS.search, usual)):
        return True
    common = set.intersection(*map(_words, usual)) if usual else set()
    return bool(common) and common.isdisjoint(_words(value))


def _words(text: str) -> set[str]:
    return set(re.findall(r"(?<![\w+/])[A-Za-z]{3,}(?![\w+/])", text))


def is_cleared(states: Sequence[Object]) -> bool:
    """Whether a condition that no baseline has now says that all is well. `states` is its past."""
    kind, status = str(states[-1].get("type")), states[-1].get("status")
    if _BAD_IF_TRUE.search(kind):
        return status == "False"
    if _GOOD_IF_TRUE.search(kind):
        return status == "True"
    return status in ("True", "False") and status != states[0].get("status")


def is_well(condition: Object) -> bool | None:
    """Whether it is good news, as Ready=True and Degraded=False are. None if we cannot tell."""
    kind, status = str(condition.get("type")), str(condition.get("status"))
    if status not in ("True", "False") or re.search("progressing|reconciling", kind, re.IGNORECASE):
        return None
    return (status == "True") != bool(_BAD_IF_TRUE.search(kind))


def past_of(kind: str, versions: Iterable[Object]) -> list[Object]:
    """Each state of one condition, over the versions of an object."""
    return [c for obj in versions for c in conditions.conditions_of(obj) if c.get("type") == kind]


def records_a_rollout(path: str, expected: str, actual: str) -> bool:
    """Whether a difference only shows that an object was brought up to date, and not made afresh.

    That is an added annotation with a time in it, or the hash of a pod template. The template
    itself is still compared.
    """
    is_a_stamp = ".metadata.annotations." in path and (expected, actual) == ("absent", ARBITRARY)
    return is_a_stamp or path.endswith(_OF_A_TEMPLATE)


def counts_changes(path: str, expected: str, actual: str) -> bool:
    """Whether a field of a status, an annotation or a label only tells how often a spec changed."""
    is_a_note = path.startswith(".status") or re.search(r"metadata\.(annotations|labels)", path)
    has_risen = expected.isdecimal() and actual.isdecimal() and int(actual) > int(expected)
    return bool(
        is_a_note and (_OF_THE_PAST.search(path) or (has_risen and _OF_A_COUNT.search(path)))
    )


def notes_an_update(path: str, expected: str, actual: str) -> bool:
    """Whether it is a field of a status that a new object lacks, such as `lastScaleTime`."""
    is_added = path.startswith(".status") and expected == "absent" and ".conditions" not in path
    return is_added and not error_words(f"{path} {actual}")
