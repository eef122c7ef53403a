"""What can be done with a trial that is under way: faults, contracts and steps."""

from typing import Any

from reconverge.base import documents
from reconverge.base.errors import BadInputError, HarnessError
from reconverge.faults.armed import ArmedFault
from reconverge.faults.fault import Fault
from reconverge.faults.injector import Injector
from reconverge.faults.lives import WithFurtherSteps
from reconverge.history.history import History
from reconverge.history.records import ContractAdded, Phase, StepEnd, Waiver
from reconverge.judge import verdict
from reconverge.judge.contracts import catalogue, function
from reconverge.trial.cutting import WaitCutter
from reconverge.trial.environment.expectations import Expectations
from reconverge.trial.environment.shared_cluster import SharedCluster
from reconverge.trial.environment.trial_objects import TrialObjects
from reconverge.trial.environment.workspace import Workspace
from reconverge.trial.fault_actions import ClusterActions
from reconverge.trial.output import TrialOutput
from reconverge.trial.skipping import Skipper
from reconverge.trial.steps import StepRunner, healing_deadline, never_healed
from reconverge.workload.placeholders import fill
from reconverge.workload.steps import AnyStep, Pause, Settle, Wait, need_not_wait

# We see neither the exits nor the log of the user's process, and a breakpoint would fail a probe.
_NOT_WHEN_ATTACHED = ("stays-up", "keeps-listening")
_LONGER_THAN_A_PASS = 8.0


class RunningTrial:
    def __init__(
        self,
        output: TrialOutput,
        shared: SharedCluster,
        workspace: Workspace,
        objects: TrialObjects,
        expectations: Expectations,
        *,
        injector: Injector,
        steps: StepRunner,
        actions: ClusterActions,
        skipper: Skipper,
        cutter: WaitCutter,
    ) -> None:
        self.history = output.history
        self.cluster = shared.cluster
        self.objects = objects
        self.expectations = expectations
        self.actions = actions
        self.skipper = skipper
        self._cutter = cutter
        self._workspace = workspace
        self._shared_objects = shared.objects
        self._case = output.case
        self._baselines = output.baselines
        self._every_baseline = output.every_baseline
        self._loop = shared.cluster.sandbox.loop
        self._injector = injector
        self._steps = steps
        self._steps_taken = output.steps_taken
        self._steps_done = self._changes_done = 0

    def arm_plan(self) -> None:
        for fault in self._case.plan.faults:
            self.arm(fault)

    def arm(self, fault: Fault) -> ArmedFault:
        resolved = fault.with_resources(self.cluster.observer.resources.as_in_requests)
        return self._loop.run(self._injector.arm(resolved))

    def heal(self, fault: ArmedFault) -> None:
        self._loop.run(fault.turn_off())

    def disarm(self) -> None:
        self._loop.run(self._injector.close())

    def add_default_contracts(self) -> None:
        """These name no object, so they are added before the target starts, and cover its start."""
        for name, reason in self._case.contracts.dropped.items():
            self.history.add(Waiver(contract=name, reason=reason))
        for name, settings in self._case.contracts.chosen:
            if catalogue.is_default(name):
                self.add_contract(name, settings, self._case.contracts.reasons.get(name, ""))
        if self._case.attach:
            for name in _NOT_WHEN_ATTACHED:
                self.history.add(Waiver(contract=name, reason="The user started the target."))

    def add_other_contracts(self) -> None:
        """These may name a resource whose CRD the target installs as it starts."""
        self._shared_objects.follow_crds()
        for name, settings in self._case.contracts.chosen:
            if not catalogue.is_default(name):
                self.add_contract(name, settings)

    def add_contract(self, name: str, settings: dict[str, Any], reason: str = "") -> None:
        try:
            kind = catalogue.kind_of(name, settings)
            if "python" in settings:
                function.load(self._case.target.name, self._case.target.folder, settings["python"])
        except ValueError as error:
            raise BadInputError(str(error)) from None
        named = {} if name in catalogue.KINDS else {"title": name}
        contract = documents.build(kind, fill(settings, self._workspace.values) | named, name)
        resolved = contract.resolved(self.expectations.resolve_and_record)
        saved = resolved.model_dump(mode="json", by_alias=True)
        self.history.add(ContractAdded(contract=name, settings=saved, reason=reason))

    def run_steps(self, count: int | None = None) -> None:
        """Run the workload's next `count` steps, or all that are left."""
        for step in self._case.steps[self._steps_done :][:count]:
            self.run_next_step_as(step)

    def run_further_steps(self) -> None:
        """Those that a fault adds after the workload. A control gets them from its own fault."""
        if any(isinstance(fault, WithFurtherSteps) for fault in self._case.plan.faults):
            self.wait_for_healing()
            for step in self._injector.further_steps:
                self._steps.run(step)

    def run_next_step_as(self, step: AnyStep) -> None:
        may_skip = need_not_wait(self._case.steps, self._steps_done)
        self._steps_done += 1
        if not isinstance(step, Wait | Settle | Pause):
            self._changes_done += 1
            if self._steps_taken and isinstance(self._steps_taken[-1], Wait | Settle | Pause):
                self.actions.real_pods.await_use()
        self.run_step(step, may_skip=may_skip)

    def run_step(self, step: AnyStep, *, may_skip: bool = False) -> None:
        self._shared_objects.follow_crds()
        if self.history.began("work") is None:
            self.history.add(Phase(name="work"))
        self._loop.run(self._injector.reach_step(max(self._steps_done, 1), self._changes_done))
        self.history.raise_trouble()
        self._steps_taken.append(step)
        self._steps.run(step, lambda: may_skip and self._injector.hurries)
        if self.history.of(StepEnd)[-1].skipped:
            self._loop.run(self._injector.count_skipped_wait())

    def wait_for_hit(self, fault: ArmedFault, timeout: float) -> None:
        limit = self.history.now() + timeout
        self.history.wait(lambda: None if fault.fired.is_set() else limit)
        if not fault.fired.is_set():
            raise HarnessError(f'"{fault.fault.describe()}" did not fire within {timeout:g} s.')

    def wait_for_healing(self) -> None:
        self._loop.run(self._injector.reach_the_end())
        self.history.wait(lambda: healing_deadline(self.history))

    def record_until_settled(self) -> None:
        """Let the faults heal, record for as long as any contract asks, and end the history."""
        history = self.history
        self.wait_for_healing()
        history.add(Phase(name="rest"))
        limits = [c.record_until(history, self._baselines) for c in catalogue.in_force(history)]

        def until() -> float:
            if self.cluster.suspected:
                return history.now() + 1
            # A fault may fire for the first time this late.
            if history.healed() is None:
                if healing_deadline(history) <= history.now():
                    raise never_healed(history)
                return healing_deadline(history)
            return max([self.actions.exit_deadline(), *(limit() for limit in limits)])

        if self._case.ends_early:
            # Judging takes time, so it is done once, and only for a trial that would last long.
            moment = history.now() + _LONGER_THAN_A_PASS
            self._cutter.wait(until, latest=moment)
            if until() > history.now() and self._is_sure_to_fail():
                history.finish()
                return
        self._cutter.wait(until)
        history.finish_when(until)

    def _is_sure_to_fail(self) -> bool:
        records = [*self.history.records[:], Phase(t=self.history.now(), name="end")]
        so_far, every = History(records, lacks_its_end=True), self._every_baseline()
        judged = verdict.judge(so_far, every or self._baselines, self._case.target.bugs)
        # A user's function may ask about the end state, which is yet to come.
        theirs = {c.name for c in judged.contracts if isinstance(c.contract, function.Function)}
        return any(
            not (
                (violation.may_be_chance and not every)
                or violation.deadline
                or violation.contract in theirs
            )
            for violation in judged.unexplained
        )
