"""The programs that steps run: the command of a `run` step, and the runner of a `suite` step."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from reconverge.base.errors import HarnessError, log_tail
from reconverge.kube.kubeconfig import write_kubeconfig
from reconverge.sandbox import families
from reconverge.sandbox.sandbox import Sandbox
from reconverge.targets import suites
from reconverge.trial.deploy.accounts import Accounts
from reconverge.trial.environment.fault_path import FaultPath
from reconverge.trial.environment.workspace import Workspace
from reconverge.workload.placeholders import fill
from reconverge.workload.steps import Run, Suite

# How Go's tests, Ginkgo and pytest name a test that failed.
_FAILED_TEST = re.compile(r"^\s*(?:--- FAIL: |\[FAIL\] |FAILED )(.*)", re.MULTILINE)
_OWNER = ".steps"


class CommandError(HarnessError):
    """It exited with an error, or took too long."""


@dataclass
class Commands:
    sandbox: Sandbox
    workspace: Workspace
    path: FaultPath
    accounts: Accounts

    def __post_init__(self) -> None:
        self._family = families.new()

    def run(self, step: Run) -> None:
        program, *arguments = fill(step.run, self.workspace.values_without_faults)
        variables = self.workspace.variables(self.workspace.kubeconfig, _OWNER)
        words = [str(self.workspace.release.program(program)), *arguments]
        self._finish(
            step,
            words,
            self.workspace.release.target.folder,
            variables,
            self.workspace.scratch / "steps.log",
        )

    def run_suite(self, step: Suite) -> None:
        command = suites.command_of(step, self.workspace.release)
        namespace, log = self.workspace.namespace, self.workspace.scratch / "suite.log"
        kubeconfig = write_kubeconfig(
            self.workspace.scratch / "suite.kubeconfig",
            server=self.path.suite_url,
            ca=self.path.ca,
            user={"token": self.accounts.admin_token("suite")},
            namespace=namespace,
        )
        words = fill(command.words, self.workspace.values | {"kubeconfig": str(kubeconfig)})
        try:
            self._finish(
                step,
                words,
                command.folder,
                self.workspace.variables(kubeconfig, _OWNER) | suites.VARIABLES,
                log,
            )
        except CommandError as error:
            failed = _FAILED_TEST.findall(log.read_text(errors="replace"))
            raise CommandError(
                "\n".join([str(error), *(f"It failed: {n}" for n in failed[-1:])])
            ) from None

    def end(self) -> None:
        """Kill whatever they left running."""
        self.sandbox.end_family(self._family)

    def _finish(
        self,
        step: Run | Suite,
        words: Sequence[str | Path],
        folder: Path,
        variables: Mapping[str, str],
        log: Path,
    ) -> None:
        process = self.sandbox.spawn(
            f"`{step.describe()}`",
            words,
            env=variables,
            cwd=folder,
            log=log,
            family=self._family,
            hidden=self.workspace.hidden,
            folders=self.workspace.resolver() if self.path.to_pods.leads_to_pods else {},
        )
        try:
            if not process.ended.wait(step.timeout):
                raise CommandError(f"{process.name} took over {step.timeout:g} s.{log_tail(log)}")
        finally:
            process.stop()
        if process.code:
            raise CommandError(process.exit_message())
