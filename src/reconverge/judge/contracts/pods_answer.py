"""`pods-answer`: the target asks nothing of pods that run nothing. If it does, a pass is hollow."""

from collections.abc import Sequence

from reconverge.base.printable import plain
from reconverge.history import data
from reconverge.history.history import History
from reconverge.judge.contracts.contract import Contract
from reconverge.judge.contracts.outcome import HELD, Outcome


class PodsAnswer(Contract):
    name = "pods-answer"
    comes_with = "a simulated node"
    judges_tampering = True

    def judge(self, history: History, baselines: Sequence[History]) -> Outcome:
        attempts = (attempt for run in (history, *baselines) for attempt in data.unanswered(run))
        if attempt := next(attempts, None):
            return Outcome.unknown(
                f"{plain(attempt)}, and on the simulated node nothing answers. So what it does "
                "with an answer was not tested. Give it `cluster: {node: true}` and its pods' "
                "images, or drop this contract with a reason."
            )
        return HELD
