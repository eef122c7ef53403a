"""Take a running operator through a sample's life, and note what it does at each step."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from reconverge.base.settings import scaled
from reconverge.history.records import Change, Identity
from reconverge.kube import conditions, merge_patch
from reconverge.kube.client import RefusedError
from reconverge.kube.resources import CRDS, Object
from reconverge.kube.schema import Schema
from reconverge.scaffold import edits
from reconverge.scaffold.crds import Crd
from reconverge.scaffold.edits import SampleEdit
from reconverge.scaffold.installs import group_of, is_built_in
from reconverge.scaffold.proof import signs, watching
from reconverge.scaffold.proof.sighting import Sighting
from reconverge.scaffold.proof.watching import Stretch
from reconverge.scaffold.workloads import USUAL_QUIET, Pace
from reconverge.trial.running import RunningTrial
from reconverge.workload.steps import TIMEOUT, Delete

# Seconds of quiet after which a step is taken to be over, on a clock that is not moved on.
_TO_CREATE, _TO_CHANGE, _TO_FINISH = 11.0, 1.5, 3.0
_MOST_EDITS = 7
# No further edit is tried so long after the sample was created.
_FOR_EDITS = 35.0
_BOOKKEEPING = ("status", ".finalizers")


class Probing:
    def __init__(self, running: RunningTrial, seen: Sighting, home: str) -> None:
        """`seen` is filled in. `home` is the sample's namespace, if that is not the trial's."""
        self._running = running
        self._history = running.history
        self._observer = running.cluster.observer
        self._seen = seen
        self._home = home
        self._sample = seen.life.sample

    def go(self) -> None:
        self._seen.reached = "sample"
        began = self._history.now()
        self._running.run_steps(len(self._sample.needs))
        # What it does for the objects that the sample needs is no work on the sample.
        if not all(is_built_in(need.obj) for need in self._sample.needs):
            watching.until_quiet(self._running, began, patience=_TO_FINISH, looks_ahead=False)
            began = self._history.now()
        self._running.run_steps(1)
        self._seen.reached = "work"
        self._seen.life = replace(self._seen.life, subject=self._reference_to(self._sample.obj))
        creation = watching.until_quiet(self._running, began, patience=_TO_CREATE, looks_ahead=True)
        self._note_the_creation(creation)
        self._find_an_edit(creation)
        self._seen.life = replace(self._seen.life, is_seen=True)
        if self._seen.is_meaningful:
            self._delete()

    def _reference_to(self, obj: Object) -> str:
        resources = self._observer.resources
        own = resources.of(obj)
        is_unique = sum(other.plural == own.plural for other in resources) == 1
        return f"{own.plural if is_unique else own.key}/{obj['metadata']['name']}"

    @property
    def _identity(self) -> Identity:
        return self._running.objects.identity_of(self._seen.life.subject, self._home)

    def _now(self) -> Object:
        resource, namespace, name = self._identity
        return self._observer.get(resource, name, namespace) or {}

    def _note_the_creation(self, creation: Stretch) -> None:
        seen, history = self._seen, self._history
        caused = {e.identity for e in history.exchanges[:] if e.request.for_workload}
        acts = [(identity, what) for identity, what in creation.firsts if identity in caused]
        seen.made = Counter(key.partition(".")[0] for (key, *_), what in acts if what == "create")
        made = {identity for identity, what in acts if what == "create"}
        work = (i for i, what in acts if i not in made and not what.startswith(_BOOKKEEPING))
        seen.changed = _names(i for i in work if i != self._identity or not self._is_custom)
        seen.reports = any(i == self._identity and what != ".finalizers" for i, what in acts)
        is_reported = seen.reports and self._is_custom
        done = signs.of_done(self._now()) if is_reported else ""
        seen.complaint = signs.of_trouble(self._now()) if is_reported else ""
        # A wait covers the pauses before it holds, and the first `settle` that before any work.
        since = self._since_it_is(done) if done else min(creation.firsts.values(), default=0.0)
        pace, is_answered = self._pace(creation, since), bool(creation.firsts)
        seen.life = replace(seen.life, done=done, creation=pace, is_answered=is_answered)

    @property
    def _is_custom(self) -> bool:
        return bool(self._observer.get(CRDS.key, self._identity[0]))

    def _since_it_is(self, condition: str) -> float:
        holds = conditions.parse(condition)
        own = (c for c in self._history.of(Change)[:] if c.identity == self._identity)
        return next((change.t for change in own if holds(change.object)), 0.0)

    def _pace(self, stretch: Stretch, since: float) -> Pace:
        pause = watching.longest_pause(self._running, stretch, since)
        quiet = max(USUAL_QUIET, math.ceil(pause) + 1)
        last = max(stretch.firsts.values(), default=stretch.began)
        took = self._history.on_its_clock(stretch.began, last)
        return Pace(quiet, max(TIMEOUT, 10 * math.ceil((2 * took + quiet) / 10)))

    def _find_an_edit(self, creation: Stretch) -> None:
        """The first that changes a child, and leaves it done. Else the best that it answered."""
        seen, best, tries = self._seen, (False, False, False), 0
        seen.life = replace(seen.life, edit={})
        for reference, edit in self._edits():
            began = self._history.now()
            if not self._is_admitted(reference, edit.patch):
                continue
            edited = self._running.objects.identity_of(reference, self._home)
            after = watching.until_quiet(
                self._running, began, patience=_TO_CHANGE, looks_ahead=False
            )
            if self._children_in(after, creation, edited):
                after = watching.until_quiet(
                    self._running, began, patience=_TO_FINISH, looks_ahead=True
                )
            children = self._children_in(after, creation, edited)
            is_done = not seen.life.done or conditions.parse(seen.life.done)(self._now())
            worth = bool(after.firsts.keys() - creation.restless), bool(children), bool(is_done)
            if worth[0] and worth > best:
                best, seen.edited_path, seen.edit_changes = worth, edit.path, children
                other = "" if edited == self._identity else reference
                change = self._pace(after, began)
                seen.life = replace(seen.life, edit=edit.patch, edited=other, change=change)
            tries += 1
            is_late = self._history.now() > creation.began + scaled(_FOR_EDITS)
            if all(worth) or tries == _MOST_EDITS or (best[1] and tries > 1) or is_late:
                return
            began = self._history.now()
            if self._is_admitted(reference, edit.undo) and worth[0]:
                watching.until_quiet(self._running, began, patience=_TO_CHANGE, looks_ahead=False)

    def _edits(self) -> Iterator[tuple[str, SampleEdit]]:
        """In turn, those of the sample and of the ConfigMaps and Secrets that it needs."""
        needed = (need.obj for need in self._sample.needs if not group_of(need.obj))
        own = self._sample.obj
        # The operator or its webhook may have given it a number of replicas.
        for replicas in conditions.values_at(".spec.replicas", self._now()):
            own = merge_patch.applied(own, {"spec": {"replicas": replicas}})
        objects = [own, *(obj for obj in needed if obj.get("data"))]
        lists = [
            [(self._reference_to(obj), edit) for edit in edits.of(obj, self._schema_of(obj))]
            for obj in objects
        ]
        return filter(None, itertools.chain(*itertools.zip_longest(*lists)))

    def _schema_of(self, obj: Object) -> Schema:
        crd = self._observer.get(CRDS.key, self._observer.resources.of(obj).key)
        return Crd(crd).schema_of(obj) if crd else Schema()

    def _is_admitted(self, reference: str, patch: Object) -> bool:
        try:
            self._running.objects.patch(reference, self._home, patch)
        except RefusedError:
            return False
        return True

    def _children_in(self, after: Stretch, creation: Stretch, edited: Identity) -> list[str]:
        acts = (act for act in after.firsts if act not in creation.restless)
        return _names(i for i, what in acts if i != edited and not what.startswith(_BOOKKEEPING))

    def _delete(self) -> None:
        seen, began = self._seen, self._history.now()
        self._running.run_step(Delete(delete=seen.life.subject, namespace=self._home))
        after = watching.until_quiet(self._running, began, patience=_TO_FINISH, looks_ahead=True)
        gone = (c.t for c in self._history.of(Change)[:] if c.identity == self._identity)
        deletion = self._pace(after, max(gone))
        seen.life = replace(seen.life, is_deleted=not self._now(), deletion=deletion)


def _names(identities: Iterator[Identity]) -> list[str]:
    return sorted({f"{resource.partition('.')[0]}/{name}" for resource, _, name in identities})
