"""What the harness does with a target after its history has ended, and before it is stopped."""

from dataclasses import dataclass

from reconverge.trial import look_ahead, slow_or_stuck
from reconverge.trial.listening import ListeningProbe
from reconverge.trial.output import TrialOutput
from reconverge.trial.skipping import Skipper


@dataclass
class Epilogue:
    output: TrialOutput
    skipper: Skipper
    probe: ListeningProbe

    def after_the_last_step(self) -> None:
        history, baselines = self.output.history, self.output.baselines
        with history.reopened():
            if self._may_skip() and not self._tell_slow_from_stuck():
                look_ahead.carry_out(history, self.skipper, baselines)
            self.probe.carry_out(baselines)

    def after_a_wait_ran_out(self) -> None:
        if self.output.case.tells_slow_from_stuck and self._may_skip():
            with self.output.history.reopened():
                self._tell_slow_from_stuck()

    def _may_skip(self) -> bool:
        return look_ahead.is_possible(self.output.history, self.skipper, self.output.baselines)

    def _tell_slow_from_stuck(self) -> bool:
        """Return whether the trial has ended with a missed deadline."""
        case, history, baselines = self.output.case, self.output.history, self.output.baselines
        if not baselines or not (miss := slow_or_stuck.miss_at_the_end(history, baselines)):
            return False
        # A user who holds a failed trial wants to see it as it was.
        if case.tells_slow_from_stuck and not case.hold:
            self.output.later = slow_or_stuck.tell(miss, history, self.skipper, baselines)
        return True
