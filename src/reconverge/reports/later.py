"""What a look ahead showed of a missed deadline, as a result keeps it."""

from pydantic import BaseModel

from reconverge.history.history import History
from reconverge.history.records import Later
from reconverge.judge.verdict import Judgement


class SlowOrStuck(BaseModel):
    seconds: float
    """How far the target's clock had been moved on."""
    recovered: bool
    is_all_that_broke: bool
    """Whether the trial tried every step, and failed for that one deadline alone."""
    only_for: str = ""
    """The contract that missed the deadline, if others broke too. Time may never heal those."""

    @property
    def word(self) -> str:
        if self.recovered and self.only_for:
            return f"slow for {self.only_for}: {self._span}"
        return f"slow: {self._span}" if self.recovered else "stuck"

    @property
    def sentence(self) -> str:
        if self.recovered:
            limit = f", as far as {self.only_for} goes" if self.only_for else ""
            return f"recovers after {self._span}, at its own retry{limit}"
        return f"had not recovered in {self._span}, as its own timers count them"

    @property
    def _span(self) -> str:
        hours = self.seconds / 3600
        count, unit = (hours, "hour") if hours >= 1 else (self.seconds / 60, "minute")
        return f"{count:g} {unit}{'' if count == 1 else 's'}"


def of(history: History, judgement: Judgement) -> SlowOrStuck | None:
    for found in history.afterwards(Later):
        violations = judgement.unexplained or judgement.violations
        broken = {(v.contract, v.details.get("step")) for v in violations}
        if any(contract == found.contract for contract, _ in broken):
            others_broke = any(contract != found.contract for contract, _ in broken)
            return SlowOrStuck(
                seconds=found.seconds,
                recovered=found.recovered,
                is_all_that_broke=len(broken) == 1 and not found.leaves_a_doubt,
                only_for=found.contract if others_broke else "",
            )
    return None
