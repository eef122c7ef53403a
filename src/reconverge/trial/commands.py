"""The programs that steps run: the command of a `run` step, and the runner of a `suite` step."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from reconverge.base.errors import HarnessError, log_tail
from reconverge.deploy import accounts
from reconverge.environment.environment import Environment
from reconverge.kube.kubeconfig import write_kubeconfig
from reconverge.sandbox import families
from reconverge.targets import suites
from reconverge.workload.placeholders import fill
from reconverge.workload.steps import Run, Suite

# How Go's tests, Ginkgo and pytest name a test that failed.
_FAILED_TEST = re.compile(r"^\s*(?:--- FAIL: |\[FAIL\] |FAILED )(.*)", re.MULTILINE)
_OWNER = ".steps"


class CommandError(HarnessError):
    """It exited with an error, or took too long."""


class Commands:
    def __init__(self, env: Environment) -> None:
        self._env = env
        self._family = families.new()

    def run(self, step: Run) -> None:
        env = self._env
        program, *arguments = fill(step.run, env.values_without_faults)
        variables = env.variables(Path(env.values["kubeconfig"]), _OWNER)
        words = [str(env.release.program(program)), *arguments]
        self._finish(step, words, env.release.target.folder, variables, env.scratch / "steps.log")

    def run_suite(self, step: Suite) -> None:
        env, command = self._env, suites.command_of(step, self._env.release)
        namespace, log = env.objects.namespace, env.scratch / "suite.log"
        kubeconfig = write_kubeconfig(
            env.scratch / "suite.kubeconfig",
            server=env.path.suite_url,
            ca=env.path.ca,
            token=accounts.token_of(env, namespace, accounts.cluster_admin(env.objects, "suite")),
            namespace=namespace,
        )
        words = fill(command.words, env.values | {"kubeconfig": str(kubeconfig)})
        try:
            self._finish(
                step,
                words,
                command.folder,
                env.variables(kubeconfig, _OWNER) | suites.VARIABLES,
                log,
            )
        except CommandError as error:
            failed = _FAILED_TEST.findall(log.read_text(errors="replace"))
            raise CommandError(
                "\n".join([str(error), *(f"It failed: {n}" for n in failed[-1:])])
            ) from None

    def end(self) -> None:
        """Kill whatever they left running."""
        self._env.cluster.sandbox.end_family(self._family)

    def _finish(
        self,
        step: Run | Suite,
        words: Sequence[str | Path],
        folder: Path,
        variables: Mapping[str, str],
        log: Path,
    ) -> None:
        process = self._env.cluster.sandbox.spawn(
            f"`{step.describe()}`",
            words,
            env=variables,
            cwd=folder,
            log=log,
            family=self._family,
            hidden=self._env.hidden,
        )
        try:
            if not process.ended.wait(step.timeout):
                raise CommandError(f"{process.name} took over {step.timeout:g} s.{log_tail(log)}")
        finally:
            process.stop()
        if process.code:
            raise CommandError(process.exit_message())
