"""A component that the user starts, in an IDE or a debugger. We say how, and start nothing."""

import shlex

from reconverge.base import progress
from reconverge.base.errors import HarnessError
from reconverge.history.records import Signal
from reconverge.kube.kubeconfig import write_private
from reconverge.trial.deploy.process import AsProcess, Invocation


class Attached(AsProcess):
    is_attached = True

    def start(self) -> None:
        how = self._invocation()
        self._history.add(self.event("started"))
        progress.say("\n".join(self._instructions(how)))

    def send(self, signal: Signal) -> None:
        raise HarnessError(
            f"a fault cannot send {signal} to {self.name}, which you started. "
            "Run this plan without --attach."
        )

    def passes_probe(self) -> None:
        """The user may give it other ports, so it is ready when it has opened a watch."""

    def log_tail(self) -> str:
        return ""

    def _instructions(self, how: Invocation) -> list[str]:
        variables = {"KUBECONFIG": str(how.kubeconfig)} | how.variables
        # They may hold a Secret's values, so they go in a private file and not on the screen.
        text = "".join(f"export {key}={shlex.quote(value)}\n" for key, value in variables.items())
        path = write_private(self._workspace.scratch / f"{self.label}.env", text.encode())
        lines = [
            f"start {self.name} now. The steps begin once it has opened a watch.",
            f"  kubeconfig   {how.kubeconfig}",
            f"  environment  source {shlex.quote(str(path))}",
        ]
        if how.arguments:
            lines.append(f"  arguments    {shlex.join(how.arguments)}")
        lines += [f"  its pod has  {source} at {place}" for place, source in self._folders.items()]
        return lines
