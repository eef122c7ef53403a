"""Keep the cluster and the target of a broken trial running, for the user to look around."""

import shlex

from reconverge.base import keyboard, progress
from reconverge.base.printable import printable
from reconverge.environment.environment import Environment
from reconverge.judge import verdict
from reconverge.kube import kubeconfig
from reconverge.results import message
from reconverge.trial.output import TrialOutput


def if_broken(output: TrialOutput, env: Environment) -> None:
    """The verdict comes after the clean-up, when more baselines may show a break to be chance."""
    case, history = output.case, output.history
    if not case.hold:
        return
    env.note_panics()
    history.hide_late_secrets()
    judgement = verdict.judge(history, output.baselines, case.target.bugs)
    if judgement.verdict not in ("failed", "known-bug") or env.cluster.failure:
        return
    config = kubeconfig.flattened(env.cluster.outside_kubeconfig)
    config["contexts"][0]["context"]["namespace"] = env.objects.namespace
    path = kubeconfig.save(config, env.scratch / "held.kubeconfig")
    why = printable("\n".join(message.causes(history, output.baselines, judgement)))
    progress.say(
        f"holding {case.workload} under {case.plan.name}, with the target running.\n{why}\n"
        + message.fact("to look", f"export KUBECONFIG={shlex.quote(str(path))}\n")
        + message.fact("its logs", str(env.scratch))
    )
    case.hold(why)


def until_enter(_: str) -> None:
    progress.say("press Enter to clean up and go on.")
    keyboard.entered()
