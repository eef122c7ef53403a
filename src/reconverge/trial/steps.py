"""Carry out steps: those of a target's set-up, and those of a workload."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from http import HTTPStatus
from typing import Any

from reconverge.base.errors import BadInputError, ExpiredError, HarnessError, unknown
from reconverge.base.files import shown
from reconverge.contracts.converges import deadline
from reconverge.environment.environment import Environment
from reconverge.history.history import History
from reconverge.history.records import Change, Identity, Step, StepEnd
from reconverge.history.tracker import Tracker
from reconverge.kube.client import RefusedError
from reconverge.kube.resources import Object
from reconverge.trial.case import Case
from reconverge.trial.commands import CommandError, Commands
from reconverge.trial.settling import Settling
from reconverge.workload.placeholders import fill, read_manifests
from reconverge.workload.steps import (
    TIMEOUT,
    AnyStep,
    Apply,
    Delete,
    Patch,
    Run,
    Settle,
    Suite,
    Wait,
)

_MISTAKES = (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY)
_BETWEEN_ATTEMPTS = 0.2
# How long a fault that ends on an event may wait for it.
_EVENT_PATIENCE = 60.0


class AbandonedError(Exception):
    """A fault that never ends stands in a wait's way, so the remaining steps are skipped."""


def healing_deadline(history: History) -> float:
    """The time at which we stop waiting for the faults that still stand."""
    limits = [0.0]
    for firing in history.firings():
        if firing.hits and firing.span[1] is None and not firing.armed.lasting:
            end = firing.armed.spec.get("end", {})
            limits.append(firing.hits[0] + end.get("duration", 0.0) + _EVENT_PATIENCE)
    return max(limits)


def never_healed(history: History) -> HarnessError:
    standing = [f.armed.text for f in history.firings() if f.hits and f.span[1] is None]
    return HarnessError(
        f'"{standing[0]}" never healed, so recovery cannot be judged. Heal it first, give it an '
        "end that comes, or mark the wait `during_fault`."
    )


class StepRunner:
    def __init__(
        self,
        env: Environment,
        adapt: Callable[[Object], Object],
        baselines: Sequence[History],
    ) -> None:
        """`adapt` is given each manifest that a step applies, and returns what to apply."""
        self._env = env
        self._adapt = adapt
        self._has_baseline = bool(baselines)
        self._settling = Settling(env.history, baselines)
        self._commands = Commands(env)
        self._history = env.history

    def set_up(self, case: Case) -> None:
        """Run the set-up steps of a version and of its target. They are no part of the history."""
        env, spec = self._env, case.target.spec
        env.objects.await_account()
        for step in (*spec.versions[case.version].setup, *spec.setup):
            if isinstance(step, Wait):
                holds = functools.partial(env.holds, env.resolve(step))
                what = f"the set-up step `{step.describe()}`"
                env.cluster.observer.wait(holds, what, step.timeout)
            elif isinstance(step, Settle):
                raise self._mistake(step, ValueError("in `setup` no target runs yet. Use `wait`."))
            else:
                self._act(step)

    def run(self, step: AnyStep) -> None:
        action: Any = type(step).__name__.lower()
        record = Step(number=len(self._history.of(Step)) + 1, action=action, text=step.describe())
        end = StepEnd(number=record.number, outcome="done")
        if isinstance(step, Wait):
            if not self._wait(step, record):
                end.outcome = "abandoned" if self._is_abandoned(step) else "expired"
        elif isinstance(step, Settle):
            self._settle(step, record, end)
        else:
            record.objects = self._objects_of(step)
            self._history.add(record)
            if isinstance(step, Run | Suite):
                end.message = self._try_command(step)
            else:
                self._act_when_admitted(step)
            if end.message:
                end.outcome = "abandoned" if self._history.has_lasting_fault else "failed"
            end.webhook = self._env.path.webhook_called_since(self._history.zero + record.t)
        # This comes first, because only what comes before trouble can count against the target.
        if end.outcome in ("expired", "failed") and not self._env.cluster.client.healthy():
            self._env.cluster.suspect("the API server was not healthy when a step ran out.")
        self._history.add(end)
        if end.outcome != "done":
            raise AbandonedError if end.outcome == "abandoned" else ExpiredError

    def end_commands(self) -> None:
        self._commands.end()

    def _objects_of(self, step: Apply | Patch | Delete | Run | Suite) -> list[Identity]:
        objects, values = self._env.objects, self._env.values
        # A mistake in the step is reported when the step runs.
        with contextlib.suppress(BadInputError):
            if isinstance(step, Apply):
                return objects.identities_of(self._manifests(step))
            if isinstance(step, Patch | Delete):
                reference = step.patch if isinstance(step, Patch) else step.delete
                return [objects.identity_of(fill(reference, values), fill(step.namespace, values))]
        return []

    def _try_command(self, step: Run | Suite) -> str:
        """Run a command, and return how it failed. Without a baseline, a failure is trouble.

        One that fails while a fault stands is run again after healing, until its timeout. A suite
        is not, since it does its own waiting.
        """
        history, limit = self._history, 0.0
        while True:
            stood = history.healed() is None
            try:
                self._act(step)
            except CommandError as error:
                if not self._has_baseline:
                    raise
                if isinstance(step, Run) and not limit and (stood or history.healed() is None):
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
        return self._history.has_lasting_fault and not step.during_fault

    def _wait(self, step: Wait, record: Step) -> bool:
        history = self._history
        record.expects = self._env.resolve_and_record(step)
        record.timeout, record.during_fault = step.timeout, step.during_fault
        record.expects = history.secrets.as_recorded(record.expects)
        history.add(record)
        tracker = Tracker(record.expects)

        def came_true() -> bool:
            return tracker.follow(history.of(Change)).first_true(record.t) is not None

        history.wait(
            lambda: None if came_true() or self._is_abandoned(step) else self._limit(record)
        )
        if not came_true() and not history.has_lasting_fault and deadline(history, record) is None:
            raise never_healed(history)
        return came_true()

    def _settle(self, step: Settle, record: Step, end: StepEnd) -> None:
        """Differences do not end the workload: more baselines may show that they are chance."""
        history, record.timeout = self._history, step.timeout
        history.add(record)
        differs = self._settling.wait(
            record, step.settle, lambda: None if history.has_lasting_fault else self._limit(record)
        )
        if history.has_lasting_fault:
            end.outcome = "abandoned"
        elif differs and history.healed() is None:
            raise never_healed(history)
        else:
            end.unsettled = differs

    def _limit(self, record: Step) -> float:
        """When to stop waiting: at the step's deadline, or when a fault should have healed."""
        limit = deadline(self._history, record)
        return limit or max(healing_deadline(self._history), record.t + record.timeout)

    def _act_when_admitted(self, step: Apply | Patch | Delete) -> None:
        """Run a writing step. If a webhook is down, send the write again, as a user would."""
        history, began = self._history, self._history.now()
        while True:
            try:
                self._act(step)
            except RefusedError as error:
                if not error.by_absent_webhook:
                    raise
                healed = history.healed()
                limit = (
                    healing_deadline(history) if healed is None else max(began, healed) + TIMEOUT
                )
                if history.now() > limit:
                    raise
                history.pause(_BETWEEN_ATTEMPTS)
            else:
                return

    def _act(self, step: Apply | Patch | Delete | Run | Suite) -> None:
        env, values = self._env, self._env.values
        try:
            if isinstance(step, Apply):
                env.objects.apply(map(self._adapt, self._manifests(step)))
            elif isinstance(step, Patch):
                where = fill(step.patch, values), fill(step.namespace, values)
                env.objects.patch(*where, fill(step.changes, values), step.subresource)
            elif isinstance(step, Delete):
                env.objects.delete(fill(step.delete, values), fill(step.namespace, values))
            elif isinstance(step, Run):
                self._commands.run(step)
            else:
                self._commands.run_suite(step)
        except RefusedError as error:
            # A field that the schema lacks comes back from server-side apply as a 500.
            if error.status in _MISTAKES or "failed to create typed patch" in error.message:
                raise self._mistake(step, error) from None
            raise
        except BadInputError as error:
            raise self._mistake(step, error) from None

    def _mistake(self, step: AnyStep, error: Exception) -> BadInputError:
        return BadInputError(f"{shown(self._env.release.target.path)}: {step.describe()}: {error}")

    def _manifests(self, step: Apply) -> list[Object]:
        env = self._env
        target = env.release.target
        if isinstance(step.apply, dict):
            found = [fill(step.apply, env.values)]
        else:
            found = read_manifests(
                target.folder, step.apply, env.values, literal=target.spec.literal
            )
        names = [(obj["kind"], f"{obj['kind']}/{obj['metadata'].get('name')}") for obj in found]
        if step.only:
            found = [obj for obj, own in zip(found, names, strict=True) if {*own} & {*step.only}]
        if not found:
            known = dict.fromkeys(own["/" in step.only[0]] for own in names)
            raise BadInputError(f"only: {unknown('kind', step.only[0], known)}")
        where = {"namespace": fill(step.namespace, env.values)} if step.namespace else {}
        return [obj | {"metadata": obj["metadata"] | where} for obj in found]
