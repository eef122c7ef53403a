"""Objects with a meaning in place of each value that the cluster or the harness gave out.

A UID becomes `{uid of widgets/one}`, so a reference to another object is still a difference.
"""

import functools
import re
from collections.abc import Callable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from reconverge.history.history import History
from reconverge.history.records import Backdrop, Change
from reconverge.judge.compare.placement import Placement
from reconverge.kube import additions, conditions
from reconverge.kube.resources import Object

NOW = "{time}"
_RFC_3339 = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z| ?[+-]\d\d:?\d\d)?"
_IN_A_NAME = r"(?<!\d)20\d\d[-/]?[01]\d[-/]?[0-3]\d[Tt _-]?[0-2]\d[:-]?[0-5]\d[:-]?[0-5]\d(?!\d)"
_RFC_1123 = r"[A-Z][a-z]{2}, \d\d [A-Z][a-z]{2} \d{4} \d\d:\d\d:\d\d (?:GMT|UTC|[+-]\d{4})"
TIME = f"{_RFC_3339}|{_IN_A_NAME}|{_RFC_1123}"
UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
CLOCK_SLACK = 2.0
"""Most times are cut to whole seconds, and some are rounded."""
_UNIX_TIME = r"[12]\d{9}(?:\d{3}){0,3}(?:\.\d+)?"
_GIVEN_OUT = re.compile(
    rf"({TIME}|{UUID}|\b{_UNIX_TIME}\b|\b\d{{1,3}}(?:\.\d{{1,3}}){{3}}\b|\b\d{{5}}\b"
    # What the API server appends to a generateName, and the name of a kind cluster.
    r"|(?<=-)[bcdfghjklmnpqrstvwxz2456789]{5}\b|reconverge-[0-9a-f]{8})"
)
# The server sets these, and they say nothing of the state that was reached.
_BOOKKEEPING = ("managedFields", "resourceVersion", "generation", "uid", "creationTimestamp")

_split_short = functools.lru_cache(maxsize=2**15)(_GIVEN_OUT.split)
_split_long = functools.lru_cache(maxsize=2**4)(_GIVEN_OUT.split)
_LONG = 2**14


def _split(text: str) -> list[str]:
    return _split_long(text) if len(text) > _LONG else _split_short(text)


@functools.lru_cache(maxsize=2**12)
def moment_of(text: str) -> float | None:
    """The Unix time that a text stands for, if it is a time."""
    if re.fullmatch(_UNIX_TIME, text):
        return float(f"{text[:10]}.{text[10:].replace('.', '')}")
    if not re.fullmatch(TIME, text):
        return None
    try:
        if re.fullmatch(_RFC_3339, text):
            found = datetime.fromisoformat(text)
        elif re.fullmatch(_IN_A_NAME, text):
            found = datetime.strptime(re.sub(r"\D", "", text), "%Y%m%d%H%M%S")
        else:
            found = parsedate_to_datetime(text)
    except ValueError:
        return None
    return found.replace(tzinfo=found.tzinfo or UTC).timestamp()


class Renamer:
    """Knows what one history's cluster gave out. Ask again as the history grows."""

    def __init__(self, history: History, last_touch: Callable[[str], str] = str) -> None:
        """Each text is put through `last_touch` once it has its meanings."""
        self.history = history
        self._last_touch = last_touch
        self.started = moment_of(history.header.started) or 0.0
        self.versions: dict[str, tuple[str, str]] = {}
        """The name and the UID of the object that had each resourceVersion."""
        self.latest: dict[str, str] = {}
        """Each object's last resourceVersion, by its UID."""
        self.suffixes: set[str] = set()
        """The generated parts of names."""
        self.placement = Placement()
        self._meanings: dict[str, str] = {}
        self._addresses: dict[str, str] = {}
        self._seen = 0
        self._renamed: dict[int, tuple[Object, Object, dict[str, str | None]]] = {}
        self.cluster = ""
        """Is the same for the runs on one cluster."""
        for backdrop in history.of(Backdrop):
            self.cluster = next(iter(backdrop.ports), "")
            self._meanings |= {port: f"{{port of {of}}}" for port, of in backdrop.ports.items()}
            for resource, obj in backdrop.objects:
                self._learn(Change(event="EXISTING", resource=resource, object=obj))

    def name(self, text: str) -> str:
        return self._text(text, None, {})

    def renamed(self, change: Change) -> Object:
        """With text for each value. It is the same object until a meaning in it changes."""
        self._catch_up()
        obj = change.object
        _, found, used = self._renamed.get(id(obj), (obj, {}, {}))
        if not found or any(self._meanings.get(text) != was for text, was in used.items()):
            meta = {key: value for key, value in obj["metadata"].items() if key not in _BOOKKEEPING}
            used = {}
            found = self._value(obj | {"metadata": meta}, "", change, used)
            # It holds on to the object, so that no other gets its id.
            self._renamed[id(obj)] = obj, found, used
        return found

    def _value(self, value: Any, key: str, change: Change, used: dict[str, str | None]) -> Any:
        if isinstance(value, dict):
            return {
                self._text(name, change, used): self._value(child, name, change, used)
                for name, child in value.items()
                if not additions.is_label(name, child)
            }
        if isinstance(value, list):
            own = (item for item in value if not additions.is_sidecar(item))
            return [self._value(item, "", change, used) for item in own]
        generation = change.object["metadata"].get("generation")
        if key == "observedGeneration" and isinstance(value, int) and generation:
            return "current" if value >= generation else "behind"
        is_binding = key == "nodeName" and change.resource == "pods"
        if is_binding and key not in self._first(change).object.get("spec", ()):
            return "{the node that it was bound to}"
        return self._text(conditions.spell(value), change, used)

    def _text(self, text: str, change: Change | None, used: dict[str, str | None]) -> str:
        parts = list(_split(self.history.without_namespaces(text)))
        self._catch_up()
        for index in range(1, len(parts), 2):
            if (moment := moment_of(part := parts[index])) is not None:
                parts[index] = NOW if self._is_now(part, moment, change) else part
            elif part.startswith("reconverge-"):
                parts[index] = "{cluster}"
            else:
                used[part] = self._meanings.get(part)
                parts[index] = used[part] or part
        return self._last_touch("".join(parts))

    def _is_now(self, text: str, moment: float, change: Change | None) -> bool:
        """Whether it is a moment of the trial, or one that its object brought along."""
        since_start = moment - self.started
        if since_start > (change.t if change else self.history.end) + CLOCK_SLACK:
            return False
        if since_start >= -CLOCK_SLACK:
            return True
        first = self._first(change) if change else None
        return first is not None and first.event == "EXISTING" and text in repr(first.object)

    def _first(self, change: Change) -> Change:
        return self.history.lives.get(change.uid, [change])[0]

    def _catch_up(self) -> None:
        changes = self.history.of(Change)
        while self._seen < len(changes):
            self._learn(changes[self._seen])
            self._seen += 1

    def _learn(self, change: Change) -> None:
        obj, is_gone = change.object, change.event == "DELETED"
        meta, spec, status = obj["metadata"], obj.get("spec") or {}, obj.get("status") or {}
        name = self.history.without_namespaces(f"{change.plural}/{meta['name']}")
        owner = f"deleted {name}" if is_gone else name
        self._meanings[change.uid] = f"{{uid of {owner}}}"
        self.versions[change.version] = name, change.uid
        self.latest[change.uid] = change.version
        self.placement.see(change)
        if meta.get("generateName") and is_gone:
            self._meanings[meta["name"][-5:]] = "{deleted}"
        elif meta.get("generateName"):
            self.suffixes.add(meta["name"][-5:])
        if change.resource == "pods":
            self._note_a_move(change.uid, status.get("podIP"), name)
            self._give(status.get("podIP"), f"{{address of {owner}}}", name, is_gone=is_gone)
            self._meanings[status.get("hostIP", "")] = "{address of a node}"
        elif change.resource == "nodes":
            for address in status.get("addresses") or ():
                self._meanings[address.get("address", "")] = "{address of a node}"
        elif change.resource == "services":
            self._give(spec.get("clusterIP"), f"{{address of {owner}}}", name, is_gone=is_gone)
            # A port that a client asked for has that client as its manager.
            if "f:nodePort" not in repr(meta.get("managedFields")):
                for port in spec.get("ports") or ():
                    meaning = f"{{node port for {port.get('port')} of {owner}}}"
                    self._give(port.get("nodePort"), meaning, name, is_gone=is_gone)

    def _note_a_move(self, uid: str, address: str | None, name: str) -> None:
        """A pod gets another address when its node reboots."""
        if address:
            former, self._addresses[uid] = self._addresses.get(uid, address), address
            if former != address:
                self._give(former, f"{{former address of {name}}}", name, is_gone=True)

    def _give(self, value: object, meaning: str, name: str, *, is_gone: bool) -> None:
        """By the time that an object's deletion is seen, another may have its address."""
        if not is_gone or self._meanings.get(str(value), "").endswith(f" of {name}}}"):
            self._meanings[str(value)] = meaning
