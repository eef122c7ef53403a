"""The public `trial` fixture, which a scenario drives."""

import copy
from typing import Any

from reconverge.base import documents
from reconverge.base.errors import BadInputError, unknown
from reconverge.faults.armed import ArmedFault
from reconverge.faults.plan import read_fault
from reconverge.history.records import ContractAdded, Waiver
from reconverge.judge.contracts.catalogue import KINDS
from reconverge.kube.expectation import Awaited
from reconverge.kube.resources import Object
from reconverge.trial.running import RunningTrial
from reconverge.workload.steps import TIMEOUT, Apply, Delete, Patch, Pause, Wait


class Injected:
    """A fault that a scenario has armed."""

    def __init__(self, running: RunningTrial, armed: ArmedFault) -> None:
        self._running = running
        self._armed = armed

    def wait_for_hit(self, *, timeout: float | str = TIMEOUT) -> None:
        """Return once it has touched something. If it does not, the trial is inconclusive."""
        self._running.wait_for_hit(
            self._armed, documents.build(Pause, {"pause": timeout}, "wait_for_hit").pause
        )

    def heal(self) -> None:
        """End it now."""
        self._running.heal(self._armed)


class Trial:
    """A trial whose target is ready and whose plan is armed.

    When the test returns, what is left of the workload runs, the faults heal, and the
    contracts judge the history.
    """

    def __init__(self, running: RunningTrial) -> None:
        self._running = running

    @property
    def namespace(self) -> str:
        return self._running.objects.namespace

    def inject(self, kind: str, /, **keys: Any) -> Injected:
        """Arm a fault, with its keys as in a plan. With no `end`, it lasts until healed."""
        return Injected(self._running, self._running.arm(read_fault(kind, keys)))

    def expect(
        self, contract: str, condition: str | None = None, /, *, reason: str = "", **keys: Any
    ) -> None:
        """Add a contract from now on, with its keys as in a target file. `condition` is `for`."""
        settings = keys | ({"for": condition} if condition else {})
        self._running.add_contract(contract, settings, reason)

    def waive(self, contract: str, *, reason: str) -> None:
        """Drop a contract for this trial."""
        added = (added.contract for added in self._running.history.of(ContractAdded))
        if contract not in (known := dict.fromkeys([*KINDS, *added])):
            raise BadInputError(f"trial.waive: {unknown('contract', contract, known)}")
        self._running.history.add(Waiver(contract=contract, reason=reason))

    def run(self, *, steps: int | None = None) -> None:
        """Do the workload's next `steps` steps, or all that are left."""
        self._running.run_steps(steps)

    def wait(
        self,
        what: str,
        condition: str,
        *,
        timeout: float | str = TIMEOUT,
        during_fault: bool = False,
        namespace: str = "",
        selector: str = "",
        fields: str = "",
    ) -> None:
        """A `wait` step. If it expires, `converges` is broken and the test goes no further."""
        where = {"wait": what, "namespace": namespace, "selector": selector, "fields": fields}
        keys = where | {"for": condition, "timeout": timeout, "during_fault": during_fault}
        self._running.run_step(documents.build(Wait, keys, "trial.wait"))

    def apply(self, manifest: str | Object) -> None:
        """An `apply` step: an object, or a file in the target's folder."""
        self._running.run_step(documents.build(Apply, {"apply": manifest}, "trial.apply"))

    def patch(
        self, what: str, changes: Object, *, subresource: str = "", namespace: str = ""
    ) -> None:
        """A `patch` step."""
        keys = {"patch": what, "with": changes, "subresource": subresource, "namespace": namespace}
        self._running.run_step(documents.build(Patch, keys, "trial.patch"))

    def delete(
        self, what: str, *, namespace: str = "", selector: str = "", propagation: str = "background"
    ) -> None:
        """A `delete` step."""
        keys = {
            "delete": what,
            "namespace": namespace,
            "selector": selector,
            "propagation": propagation,
        }
        self._running.run_step(documents.build(Delete, keys, "trial.delete"))

    def objects(self, what: str, *, namespace: str = "", selector: str = "") -> list[Object]:
        """The objects that `resource` or `resource/name` stands for, as they are now."""
        keys = {"wait": what, "for": "create", "namespace": namespace, "selector": selector}
        expectations = self._running.expectations
        wanted = expectations.resolve(documents.build(Awaited, keys, "trial.objects"))
        return copy.deepcopy(expectations.objects_of(wanted))
