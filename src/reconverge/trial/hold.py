"""Keep the cluster and the target of a broken trial running, for the user to look around."""

import shlex

from reconverge.base import keyboard, progress
from reconverge.base.printable import printable
from reconverge.clusters.cluster import Cluster
from reconverge.history.logs import LogFolder
from reconverge.judge import verdict
from reconverge.kube import kubeconfig
from reconverge.reports.results import message
from reconverge.trial.environment.panics import note_panics
from reconverge.trial.environment.workspace import Workspace
from reconverge.trial.output import TrialOutput


def if_broken(output: TrialOutput, cluster: Cluster, workspace: Workspace, logs: LogFolder) -> None:
    """The verdict comes after the clean-up, when more baselines may show a break to be chance."""
    case, history = output.case, output.history
    if not case.hold:
        return
    note_panics(logs, history)
    history.hide_late_secrets()
    judgement = verdict.judge(history, output.baselines, case.target.bugs)
    if judgement.verdict not in ("failed", "known-bug") or cluster.failure:
        return
    config = kubeconfig.flattened(cluster.outside_kubeconfig)
    config["contexts"][0]["context"]["namespace"] = workspace.namespace
    path = kubeconfig.save(config, workspace.scratch / "held.kubeconfig")
    why = printable("\n".join(message.causes(history, output.baselines, judgement)))
    progress.say(
        f"holding {case.workload} under {case.plan.name}, with the target running.\n{why}\n"
        + message.fact("to look", f"export KUBECONFIG={shlex.quote(str(path))}\n")
        + message.fact("its logs", str(workspace.scratch))
    )
    case.hold(why)


def until_enter(_: str) -> None:
    progress.say("press Enter to clean up and go on.")
    keyboard.entered()
