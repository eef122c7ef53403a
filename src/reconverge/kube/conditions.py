"""What `kubectl wait --for` can ask of an object, and what a selector can."""

import functools
import json
import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import jsonpath
from pydantic import AfterValidator

from reconverge.kube.resources import Object

Test = Callable[[Object], bool]

_FORMS = "Write condition=Ready, condition=Ready=False, jsonpath={.path}=value, create or delete"
_CONDITION = re.compile(r"condition=([^=]+)(?:=(.+))?")
_JSONPATH = re.compile(r"""jsonpath=(['"]?)\{(.+?)\}\1(?:=(.*))?""")
# A quoted string is matched so that the dots in it are left alone.
_NAME = re.compile(r"""("[^"]*"|'[^']*')|\.((?:\\.|[\w/-])+)""")
_TERM = re.compile(
    r"\s*(?P<absent>!)?(?P<key>[\w./-]+)\s*"
    r"(?:(?P<op>==?|!=)\s*(?P<value>[^,]*?)|\s(?P<set>in|notin)\s*\((?P<values>[^)]*)\))?\s*(?:,|$)"
)


@functools.cache
def parse(text: str) -> Test:
    """The test that an existing object must pass. Raises ValueError."""
    if text in ("create", "delete"):
        return lambda _: text == "create"
    if found := _CONDITION.fullmatch(text):
        kind, status = found[1], found[2] or "True"
        return lambda obj: _has_condition(obj, kind, status)
    if found := _JSONPATH.fullmatch(text):
        path, wanted = _compile(found[2]), found[3]
        if wanted is None:
            return lambda obj: any(value is not None for value in path(obj))
        return lambda obj: {spell(value) for value in path(obj)} == {wanted.strip("'\"")}
    raise ValueError(f"{text!r} is not a condition. {_FORMS}")


def _checked(text: str) -> str:
    parse(text)
    return text


Condition = Annotated[str, AfterValidator(_checked)]


def values_at(path: str, obj: Any) -> list[Any]:
    return _compile(path.strip("{}"))(obj) if isinstance(obj, dict) else []


def _checked_path(path: str) -> str:
    values_at(path, {})
    return path


Path = Annotated[str, AfterValidator(_checked_path)]


def observed(text: str, obj: Object) -> str:
    """What an object shows in the place that a condition looks at."""
    if found := _CONDITION.fullmatch(text):
        condition = _condition(obj, found[1])
        if not condition:
            return f"no {found[1]} condition"
        stale = "" if _current(obj, condition) else " (for an older generation)"
        return describe(condition) + stale
    if found := _JSONPATH.fullmatch(text):
        values = ", ".join(spell(value) for value in _compile(found[2])(obj))
        return f"{found[2]} is {values or 'not set'}"
    finalizers = obj["metadata"].get("finalizers")
    return f"exists, with the finalizers {', '.join(finalizers)}" if finalizers else "exists"


def phrase(text: str) -> str:
    """A condition in words, to follow "was not"."""
    if found := _CONDITION.fullmatch(text):
        return text.removeprefix("condition=")
    if found := _JSONPATH.fullmatch(text):
        return f"at {found[2]}" + (f"={found[3]}" if found[3] is not None else "")
    return f"{text}d"


def describe(condition: Object) -> str:
    return (
        f"{condition.get('type')}={condition.get('status')} {condition.get('reason', '')}".strip()
    )


def conditions_of(obj: Object) -> list[Object]:
    status = obj.get("status")
    found = status.get("conditions") if isinstance(status, dict) else None
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def message_of(text: str, obj: Object) -> str:
    """What an object says about the condition that is waited for."""
    found = _CONDITION.fullmatch(text)
    return str(_condition(obj, found[1]).get("message", "")) if found else ""


def reasons(obj: Any, text: str = "") -> str:
    """The reason of the condition that `text` names; without one, those of all its conditions."""
    found = _CONDITION.fullmatch(text)
    if found:
        chosen = [_condition(obj, found[1])]
    else:
        chosen = conditions_of(obj) if isinstance(obj, dict) else []
    return " ".join(
        dict.fromkeys(str(condition["reason"]) for condition in chosen if condition.get("reason"))
    )


def spell(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


@functools.cache
def selector(text: str, *, fields: bool = False) -> Test:
    """A label selector; or a field selector, on any dotted path. Raises ValueError."""
    terms, position = [], 0
    while position < len(text):
        found = _TERM.match(text, position)
        if not found:
            raise ValueError(f"{text!r} is not a selector. Write one such as app=web,tier!=gold")
        terms.append(found.groupdict())
        position = found.end()

    def value(obj: Object, key: str) -> str | None:
        if fields:
            return next(map(spell, _compile(f".{key}")(obj)), None)
        label: str | None = (obj["metadata"].get("labels") or {}).get(key)
        return label

    return lambda obj: all(_satisfies(value(obj, term["key"]), term) for term in terms)


def _checked_selector(text: str) -> str:
    selector(text)
    return text


Selector = Annotated[str, AfterValidator(_checked_selector)]


def _satisfies(value: str | None, term: Mapping[str, Any]) -> bool:
    if term["set"]:
        listed = value in [item.strip() for item in term["values"].split(",")]
        return listed == bool(term["set"] == "in")
    if term["op"]:
        return bool((value == term["value"]) != (term["op"] == "!="))
    return (value is None) == bool(term["absent"])


def _condition(obj: Object, kind: str) -> Object:
    return next((c for c in conditions_of(obj) if str(c.get("type")).lower() == kind.lower()), {})


def _current(obj: Object, condition: Object) -> bool:
    """As with kubectl, a condition on an older generation does not count."""
    seen = condition.get("observedGeneration", obj["status"].get("observedGeneration"))
    return not isinstance(seen, int) or seen >= obj["metadata"].get("generation", 0)


def _has_condition(obj: Object, kind: str, status: str) -> bool:
    condition = _condition(obj, kind)
    return str(condition.get("status")).lower() == status.lower() and _current(obj, condition)


@functools.cache
def _compile(path: str) -> Callable[[Object], list[Any]]:
    """kubectl's JSONPath differs from the standard in how names are written."""

    def bracket(found: re.Match[str]) -> str:
        return found[1] or "[" + json.dumps(found[2].replace("\\", "")) + "]"

    rooted = path.removeprefix("$")
    rooted = rooted if rooted.startswith((".", "[")) else f".{rooted}"
    try:
        query = jsonpath.compile("$" + _NAME.sub(bracket, rooted))
    except jsonpath.JSONPathError:
        raise ValueError(f"{path!r} is not a JSONPath. Write one such as .status.phase") from None
    return query.findall
