"""Carry out the fault `tamper`."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from reconverge.base.errors import HarnessError
from reconverge.base.settings import scaled
from reconverge.history.recorder import Recorder
from reconverge.history.records import Lifecycle, Request, UserWrite
from reconverge.judge.contracts.restores import damages
from reconverge.kube.client import RefusedError
from reconverge.kube.merge_patch import applied
from reconverge.kube.resources import Object
from reconverge.trial.deploy.launcher import Launcher
from reconverge.trial.environment.trial_objects import TrialObjects
from reconverge.trial.settling import await_rest

_log = logging.getLogger(__name__)

# This only saves time. A target that takes longer is restarted, and then gets its whole deadline.
_AT_ONCE = 2.0
# A new process has done its first work after this long with no request, or else at the latest.
_QUIET, _LATEST = 2.0, 20.0
_TO_RESTART = 120.0


@dataclass
class Tampering:
    history: Recorder
    objects: TrialObjects
    launcher: Launcher
    subject: str
    changes: Object | None
    quiet: float

    def carry_out(self, record_hit: Callable[[str], None], restart: Callable[[], None]) -> None:
        if not self._damage(record_hit):
            return
        if self._is_restored_by(self.history.now() + _AT_ONCE):
            return
        if self._is_restored_by_a_restart(restart):
            self._damage(record_hit)

    def _damage(self, record_hit: Callable[[str], None]) -> bool:
        """Return whether there was such an object, and the API server let it be changed."""
        history, objects = self.history, self.objects
        # A requeue that is still due would restore it, with no need of a watch.
        await_rest(history, self.quiet)
        lasting = (c for c in history.standing() if "deletionTimestamp" not in c.object["metadata"])
        # The target may have made a new child beside the one that still has the first edit.
        edit = self.changes
        standing = {c.uid for c in lasting if not edit or applied(c.object, edit) != c.object}
        child = next((c for c in history.children_named(self.subject) if c.uid in standing), None)
        if not child:
            return False
        resource, namespace, name = child.identity
        verb = "patch" if self.changes else "delete"
        history.add(UserWrite(verb=verb, resource=resource, namespace=namespace, name=name))
        try:
            if self.changes:
                objects.patch(f"{resource}/{name}", namespace, self.changes)
            else:
                objects.delete(f"{resource}/{name}", namespace)
        except RefusedError as error:
            _log.info("the API server refuses to %s %s: %s", verb, name, error.message)
            return False
        record_hit(child.uid)
        return True

    def _is_restored(self) -> bool:
        return damages(self.history)[-1].is_restored(self.history)

    def _is_restored_by(self, moment: float) -> bool:
        self.history.wait(lambda: None if self._is_restored() else moment)
        return self._is_restored()

    def _is_restored_by_a_restart(self, restart: Callable[[], None]) -> bool:
        history, killed = self.history, self.history.now()
        limit, led = killed + scaled(_TO_RESTART), dict(history.leaders).keys()
        restart()

        def is_back() -> bool:
            # A component that elects a leader may fill its caches long before it has one.
            return self._has_restarted(killed) and led <= dict(history.leaders).keys()

        history.wait(lambda: None if is_back() or self._is_restored() else limit)
        if not (is_back() or self._is_restored()):
            raise HarnessError(f"the target was not back {limit - killed:.0f} s after its restart.")
        latest = history.now() + _LATEST
        while not self._is_restored_by(min(latest, history.now() + _QUIET)):
            asked = next(r.t for r in reversed(history.of(Request)) if not r.background)
            is_busy = any(component.is_busy() for component in self.launcher.components)
            if history.now() >= latest or (asked + _QUIET <= history.now() and not is_busy):
                return False
        return True

    def _has_restarted(self, killed: float) -> bool:
        """Whether each component that has read from the API server has done so in its new life."""
        history = self.history
        exits = [e for e in history.of(Lifecycle) if e.event == "exited" and e.t > killed]
        if {event.replica for event in exits} != set(history.replicas):
            return False
        reads = [r for r in history.of(Request) if r.verb in ("list", "watch")]
        began = {event.component: event.t for event in reversed(exits)}
        back = {read.component for read in reads if read.t > began.get(read.component, killed)}
        return back == {read.component for read in reads}
