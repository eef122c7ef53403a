"""What earlier records say about a request: whether the workload caused it, and what it changes."""

from collections.abc import Iterator
from typing import Any

from reconverge.history.applies import Applies
from reconverge.history.elections import Elections
from reconverge.history.records import (
    Change,
    Delivery,
    Identity,
    Lifecycle,
    Record,
    Reply,
    Request,
    Step,
    UserWrite,
)
from reconverge.kube import conditions, locks
from reconverge.kube.resources import Object

# An operator writes these to install itself, as a certificate rotator does.
INSTALLATION = (
    "mutatingwebhookconfigurations",
    "validatingwebhookconfigurations",
    "customresourcedefinitions",
    "apiservices",
)
_METADATA = ("finalizers", "labels", "annotations", "ownerReferences")


class RequestClassifier:
    """Is shown each record in order, and fills in the derived fields of each Request.

    A write is for the workload if its object is one that a step wrote or waits for, or is named or
    labelled after such an object, or is owned by one. Once there has been such a write, later
    ones count too, unless they look like housekeeping.
    """

    def __init__(self) -> None:
        self._locks: set[Identity] = set()
        self._latest: dict[Identity, Object] = {}
        self._watches: dict[int, str] = {}
        self._subjects: set[Identity] = set()
        self._names: set[str] = set()
        self._namespaces: set[str] = set()
        self._written: set[Identity] = set()
        self._housekeeping: set[Identity] = set()
        self._action = ""
        """That of the last step that was no wait."""
        self._steps: tuple[int, ...] = ()
        self._has_waited = False
        self._answered = False
        self._applies = Applies()
        self.elections = Elections()

    def see(self, record: Record) -> None:
        self._applies.see(record)
        if isinstance(record, Request):
            self._label(record)
        elif isinstance(record, Reply | Lifecycle):
            self.elections.see(record)
        elif isinstance(record, Change):
            self._latest[record.identity] = record.object
        elif isinstance(record, Step):
            self._action = self._action if record.only_waits and self._action else record.action
            if not record.only_waits:
                earlier = () if self._has_waited else self._steps
                self._steps = (*earlier, record.number)
            self._has_waited = record.only_waits
            awaited = record.expects
            named = [(awaited.resource, awaited.namespace, awaited.name)] if awaited else []
            for identity in (*record.objects, *named):
                self._add_subject(identity)
        elif isinstance(record, UserWrite):
            self._add_subject(record.identity)
        elif isinstance(record, Delivery) and self._action == "run" and record.id in self._watches:
            # What a command writes is known only from the events that the target is given.
            identity = (self._watches[record.id], record.namespace, record.name)
            if identity not in self._written:
                self._add_subject(identity)

    def _label(self, request: Request) -> None:
        if locks.is_lock(request.resource, request.body):
            self._locks.add(request.identity)
        request.on_lock = request.identity in self._locks
        request.by_leader = request.replica in self.elections.leaders
        if request.on_lock or request.resource == "leases":
            is_work = self._is_about_a_subject(request)
            self.elections.see_request(request, is_early=not self._action, is_work=is_work)
        if request.verb == "watch" and not request.background:
            self._watches[request.id] = request.key
        if not request.writes:
            return
        request.changes = tuple(_changes(request, self._latest.get(request.identity, {})))
        request.steps = self._steps
        self._written.add(request.identity)
        if self._is_about_a_subject(request):
            self._add_subject(request.identity)
            self._answered = request.for_workload = True
        elif self._answered:
            request.for_workload = not self._is_housekeeping(request)
        elif request.name:
            self._housekeeping.add(request.identity)

    def _add_subject(self, identity: Identity) -> None:
        if identity[2]:
            self._subjects.add(identity)
            self._names.add(identity[2])
            self._namespaces.add(identity[1])

    def _is_about_a_subject(self, request: Request) -> bool:
        if request.identity in self._subjects:
            return True
        if request.identity in self._housekeeping or request.resource in INSTALLATION:
            return False
        texts = [request.name]
        for obj in (request.body, self._latest.get(request.identity)):
            meta = _mapping(_mapping(obj).get("metadata"))
            texts += [meta.get("generateName", ""), *_mapping(meta.get("labels")).values()]
            texts += [
                _mapping(owner).get("name", "") for owner in meta.get("ownerReferences") or ()
            ]
        return any(not self._names.isdisjoint(_runs_of_words(str(text))) for text in texts)

    def _is_housekeeping(self, request: Request) -> bool:
        if request.resource == "secrets" and request.namespace not in self._namespaces:
            return True
        from_the_start = request.identity in self._housekeeping and request.subresource != "status"
        return from_the_start or request.resource in INSTALLATION


def _runs_of_words(name: str) -> Iterator[str]:
    """For `job-one-abc`: `job`, `job-one`, `one`, `one-abc` and so on."""
    words = name[:253].split("-")
    return ("-".join(words[a:b]) for a in range(len(words)) for b in range(a + 1, len(words) + 1))


def _mapping(value: Any) -> Object:
    return value if isinstance(value, dict) else {}


def _changes(write: Request, stored: Object) -> Iterator[str]:
    """The parts of an object that an update or a patch would change."""
    if write.verb not in ("update", "patch"):
        return
    if isinstance(write.body, list):
        yield from dict.fromkeys(_changes_by_json_patch(write.body))
        return
    body = _mapping(write.body)
    if write.subresource != "status":
        yield from _changes_outside_status(body, stored, is_update=write.verb == "update")
    yield from _changes_to_status(body, stored)


def _changes_by_json_patch(operations: list[object]) -> Iterator[str]:
    for operation in operations:
        keys = str(_mapping(operation).get("path", "")).split("/")[1:3]
        if keys and keys[0] in ("status", "metadata"):
            yield f".{keys[-1]}"
        elif keys:
            yield f".{keys[0]}"


def _changes_outside_status(body: Object, stored: Object, *, is_update: bool) -> Iterator[str]:
    meta, old = _mapping(body.get("metadata")), _mapping(stored.get("metadata"))
    for key in _METADATA:
        # An update that leaves out a list of finalizers removes it. A patch leaves it alone.
        if (key in meta or is_update) and (meta.get(key) or None) != old.get(key):
            yield f".{key}"
    for key in ("spec", "data"):
        if key in body and body[key] != stored.get(key):
            yield f".{key}"


def _changes_to_status(body: Object, stored: Object) -> Iterator[str]:
    before = {(old.get("type"), old.get("status")) for old in conditions.conditions_of(stored)}
    for condition in conditions.conditions_of(body):
        if (state := (condition.get("type"), condition.get("status"))) not in before:
            yield "{}={}".format(*state)
    old_status = _mapping(stored.get("status"))
    for key, value in _mapping(body.get("status")).items():
        if key != "conditions" and (value or None) != (old_status.get(key) or None):
            yield f".{key}"
