"""Carry out steps: those of a target's set-up, and those of a workload."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from reconverge.base import keyboard, progress
from reconverge.base.errors import BadInputError, ExpiredError, HarnessError, unknown
from reconverge.base.files import shown
from reconverge.base.printable import plain
from reconverge.clusters.cluster import Cluster
from reconverge.history.history import History
from reconverge.history.recorder import Recorder
from reconverge.history.records import Change, Identity, Step, StepEnd, UserWrite
from reconverge.history.tracker import Tracker
from reconverge.judge.contracts.converges import deadline
from reconverge.kube.client import RefusedError, absent_is_fine
from reconverge.kube.resources import Object
from reconverge.trial.commands import CommandError, Commands
from reconverge.trial.cutting import WaitCutter
from reconverge.trial.environment.expectations import Expectations
from reconverge.trial.environment.fault_path import FaultPath
from reconverge.trial.environment.trial_objects import TrialObjects
from reconverge.trial.environment.workspace import Workspace
from reconverge.trial.settling import Settling
from reconverge.workload.placeholders import fill, read_manifests
from reconverge.workload.steps import (
    TIMEOUT,
    AnyStep,
    Apply,
    Delete,
    Patch,
    Pause,
    Run,
    Settle,
    Steps,
    Suite,
    Wait,
)

_MISTAKES = (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY)
_BETWEEN_ATTEMPTS = 0.2
# How long a fault that ends on an event may wait for it.
_EVENT_PATIENCE = 60.0


class AbandonedError(Exception):
    """A fault that never ends blocks a wait, so the remaining steps are skipped."""


def healing_deadline(history: History) -> float:
    """The time at which we stop waiting for the faults that are still active."""
    limits = [0.0]
    for firing in history.firings():
        if firing.hits and firing.span[1] is None and not firing.armed.lasting:
            limits.append(firing.hits[0] + firing.armed.duration + _EVENT_PATIENCE)
    return max(limits)


def never_healed(history: History) -> HarnessError:
    active = [f.armed.text for f in history.firings() if f.hits and f.span[1] is None]
    return HarnessError(
        f'"{active[0]}" never healed, so recovery cannot be judged. Heal it first, give it an '
        "end that comes, or mark the wait `during_fault`."
    )


@dataclass
class StepRunner:
    history: Recorder
    cluster: Cluster
    workspace: Workspace
    objects: TrialObjects
    path: FaultPath
    expectations: Expectations
    commands: Commands
    adapt: Callable[[Object], Object]
    """It is given each manifest that a step applies, and returns what to apply."""
    baselines: Sequence[History]
    cutter: WaitCutter
    attach: bool
    """Whether the user has started the target, and may be holding it at a breakpoint."""

    def __post_init__(self) -> None:
        self._has_baseline = bool(self.baselines)
        self._settling = Settling(self.history, self.baselines, self.cutter.wait)
        self._overdue: dict[int, bool] = {}
        """For each step that is past its deadline, whether the user still waits for it."""

    @property
    def _set_up_steps(self) -> Steps:
        release = self.workspace.release
        return *release.target.spec.versions[release.version].setup, *release.target.spec.setup

    def set_up(self) -> None:
        """Run the set-up steps of a version and of its target. They are no part of the history."""
        self.objects.await_account()
        for step in self._set_up_steps:
            self._run_unjudged(step, "the set-up step")

    def set_up_again(self) -> None:
        """For an upgrade: apply what the new version's set-up has that the old one's had not."""
        for step in self._set_up_steps:
            if isinstance(step, Apply):
                self.objects.apply_changed(self.to_apply(step))

    def run_for_a_fault(self, step: AnyStep) -> None:
        if isinstance(step, Apply | Patch | Delete):
            verb = type(step).__name__.lower()
            for resource, namespace, name in self._objects_of(step):
                write = UserWrite(verb=verb, resource=resource, namespace=namespace, name=name)
                self.history.add(write)
        self._run_unjudged(step, "the fault's step")

    def _run_unjudged(self, step: AnyStep, title: str) -> None:
        """If such a step fails, that is trouble and no fault of the target's."""
        if isinstance(step, Wait):
            holds = functools.partial(self.expectations.holds, self.expectations.resolve(step))
            self.cluster.observer.wait(holds, f"{title} `{step.describe()}`", step.timeout)
        elif isinstance(step, Settle):
            raise self._mistake(step, ValueError("in `setup` no target runs yet. Use `wait`."))
        elif isinstance(step, Pause):
            self.history.pause(step.pause)
        else:
            self._act(step)

    def run(self, step: AnyStep, is_skipped: Callable[[], bool] = lambda: False) -> None:
        """A wait ends early once `is_skipped`, which is asked at each record."""
        action: Any = type(step).__name__.lower()
        record = Step(number=len(self.history.of(Step)) + 1, action=action, text=step.describe())
        end = StepEnd(number=record.number, outcome="done")
        if isinstance(step, Wait):
            self._wait(step, record, end, is_skipped)
        elif isinstance(step, Settle):
            self._settle(step, record, end, is_skipped)
        elif isinstance(step, Pause):
            self.history.add(record)
            self.history.pause(step.pause)
        else:
            record.objects = self._objects_of(step)
            self.history.add(record)
            if isinstance(step, Run | Suite):
                end.message = self._try_command(step)
            else:
                end.message = self._act_when_admitted(step)
            if end.message:
                end.outcome = "abandoned" if self.history.has_lasting_fault else "failed"
            end.webhook = self.path.webhook_called_since(self.history.zero + record.t)
        # This comes first, because only what comes before trouble can count against the target.
        if end.outcome in ("expired", "failed") and not self.cluster.client.healthy():
            self.cluster.suspect("the API server was not healthy when a step ran out.")
        self.history.add(end)
        if end.outcome != "done":
            raise AbandonedError if end.outcome == "abandoned" else ExpiredError

    def _objects_of(self, step: Apply | Patch | Delete | Run | Suite) -> list[Identity]:
        objects, values = self.objects, self.workspace.values
        # A mistake in the step is reported when the step runs.
        with contextlib.suppress(BadInputError):
            if isinstance(step, Apply):
                return objects.identities_of(self._manifests(step))
            if isinstance(step, Delete) and step.selector:
                return self._selected(step)
            if isinstance(step, Patch | Delete):
                reference = step.patch if isinstance(step, Patch) else step.delete
                return [objects.identity_of(fill(reference, values), fill(step.namespace, values))]
        return []

    def _selected(self, step: Delete) -> list[Identity]:
        where = fill([step.delete, step.namespace, step.selector], self.workspace.values)
        return self.objects.selected(*where)

    def _delete(self, step: Delete) -> None:
        objects, values = self.objects, self.workspace.values
        if not step.selector:
            objects.delete(
                fill(step.delete, values), fill(step.namespace, values), step.propagation
            )
            return
        for resource, namespace, name in self._selected(step):
            with absent_is_fine():
                objects.delete(f"{resource}/{name}", namespace, step.propagation)

    def _try_command(self, step: Run | Suite) -> str:
        """Run a command, and return how it failed. Without a baseline, a failure is trouble.

        A `run` step that fails while a fault is active is retried after healing, until its timeout.
        A suite is not, since it does its own waiting.
        """
        history, limit = self.history, 0.0
        while True:
            was_active = history.healed() is None
            try:
                self._act(step)
            except CommandError as error:
                if not self._has_baseline:
                    raise
                if isinstance(step, Run) and not limit and (was_active or history.healed() is None):
                    history.wait(lambda: healing_deadline(history))
                    if history.healed() is None:
                        raise never_healed(history) from None
                    limit = history.deadline(history.now(), step.timeout)
                if history.now() > limit:
                    return str(error)
                history.pause(_BETWEEN_ATTEMPTS)
            else:
                return ""

    def _is_abandoned(self, step: Wait) -> bool:
        return self.history.has_lasting_fault and not step.during_fault

    def _wait(self, step: Wait, record: Step, end: StepEnd, is_skipped: Callable[[], bool]) -> None:
        history = self.history
        record.expects = self.expectations.resolve_and_record(step)
        record.timeout, record.during_fault = step.timeout, step.during_fault
        record.expects = history.secrets.as_recorded(record.expects)
        history.add(record)
        tracker = Tracker(record.expects)

        def came_true() -> bool:
            return tracker.follow(history.of(Change)).first_true(record.t) is not None

        def is_over() -> bool:
            end.skipped = end.skipped or is_skipped()
            return end.skipped or came_true() or self._is_abandoned(step)

        self.cutter.wait(lambda: None if is_over() else self._limit(record))
        if end.skipped or came_true():
            return
        if not history.has_lasting_fault and deadline(history, record) is None:
            raise never_healed(history)
        end.outcome = "abandoned" if self._is_abandoned(step) else "expired"

    def _settle(
        self, step: Settle, record: Step, end: StepEnd, is_skipped: Callable[[], bool]
    ) -> None:
        """Differences do not end the workload: more baselines may show that they are chance."""
        history, record.timeout = self.history, step.timeout
        history.add(record)

        def limit() -> float | None:
            end.skipped = end.skipped or is_skipped()
            return None if end.skipped or history.has_lasting_fault else self._limit(record)

        limit()
        differs = self._settling.wait(record, step.settle, limit)
        end.compared = differs is not None and not end.skipped
        if history.has_lasting_fault:
            end.outcome = "abandoned"
        elif differs and end.compared and history.healed() is None:
            raise never_healed(history)
        else:
            end.unsettled = bool(differs) and end.compared

    def _limit(self, record: Step) -> float:
        """When to stop waiting: at the step's deadline, or when a fault should have healed."""
        history = self.history
        limit = deadline(history, record)
        limit = limit or max(healing_deadline(history), record.t + record.timeout)
        if self.attach and limit <= history.now() and self._user_waits_on(record):
            return history.now() + _BETWEEN_ATTEMPTS
        return limit

    def _user_waits_on(self, record: Step) -> bool:
        """The target may be at a breakpoint, so only the user can say that a step has run out."""
        if record.number not in self._overdue:
            self._overdue[record.number] = True
            progress.say(
                f"step {record.number}, {plain(record.text)}, is past its deadline, and waits on. "
                "Press Enter to give up on it."
            )
        if self._overdue[record.number] and keyboard.entered(within=0):
            self._overdue[record.number] = False
        return self._overdue[record.number]

    def _act_when_admitted(self, step: Apply | Patch | Delete) -> str:
        """Run a writing step. If a webhook cannot admit it, send it again, as a user would.

        Return the last refusal, if a webhook that works in the baseline has not come back in time.
        """
        history, began = self.history, self.history.now()
        while True:
            try:
                self._act(step)
            except RefusedError as error:
                if not error.by_absent_webhook and not self._is_denied_for_a_fault(error):
                    raise
                healed = history.healed()
                limit = (
                    healing_deadline(history) if healed is None else max(began, healed) + TIMEOUT
                )
                if history.now() > limit and self._has_baseline and healed:
                    return error.message
                if history.now() > limit:
                    raise
                history.pause(_BETWEEN_ATTEMPTS)
            else:
                return ""

    def _act(self, step: Apply | Patch | Delete | Run | Suite) -> None:
        values = self.workspace.values
        try:
            if isinstance(step, Apply):
                self.objects.apply(self.to_apply(step))
            elif isinstance(step, Patch):
                where = fill(step.patch, values), fill(step.namespace, values)
                self.objects.patch(*where, fill(step.changes, values), step.subresource)
                if not step.subresource:
                    self.objects.amend_manifest(*where, fill(step.changes, values))
            elif isinstance(step, Delete):
                self._delete(step)
            elif isinstance(step, Run):
                self.commands.run(step)
            else:
                self.commands.run_suite(step)
        except RefusedError as error:
            if self._is_denied_for_a_fault(error):
                raise
            # A field that the schema lacks comes back from server-side apply as a 500.
            if error.status in _MISTAKES or "failed to create typed patch" in error.message:
                raise self._mistake(step, error) from None
            raise
        except BadInputError as error:
            raise self._mistake(step, error) from None

    def _is_denied_for_a_fault(self, error: RefusedError) -> bool:
        """A webhook that reads from the API server denies a sound write when that read fails."""
        had_a_fault = any(firing.hits for firing in self.history.firings())
        return "denied the request" in error.message and self._has_baseline and had_a_fault

    def _mistake(self, step: AnyStep, error: Exception) -> BadInputError:
        return BadInputError(
            f"{shown(self.workspace.release.target.path)}: {step.describe()}: {error}"
        )

    def to_apply(self, step: Apply) -> list[Object]:
        return list(map(self.adapt, self._manifests(step)))

    def _manifests(self, step: Apply) -> list[Object]:
        target = self.workspace.release.target
        if isinstance(step.apply, dict):
            found = [fill(step.apply, self.workspace.values)]
        else:
            found = read_manifests(
                target.folder, step.apply, self.workspace.values, literal=target.spec.literal
            )
        names = [(obj["kind"], f"{obj['kind']}/{obj['metadata'].get('name')}") for obj in found]
        if step.only:
            found = [obj for obj, own in zip(found, names, strict=True) if {*own} & {*step.only}]
        if not found:
            known = dict.fromkeys(own["/" in step.only[0]] for own in names)
            raise BadInputError(f"only: {unknown('kind', step.only[0], known)}")
        where = {"namespace": fill(step.namespace, self.workspace.values)} if step.namespace else {}
        return [obj | {"metadata": obj["metadata"] | where} for obj in found]
