"""The plans that are still to be tried, and those that need not be."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set

from reconverge.explore import ranks
from reconverge.explore.derived_plans import ONCE, DerivedPlan
from reconverge.explore.trial_order import TrialOrder

_QUEUED = "queued"


class PlanQueue:
    """A plan that `follows` another is held back until that one's verdict is known."""

    def __init__(
        self, seed: int, done: Mapping[str, str] | None = None, *, short_cuts: bool = True
    ) -> None:
        """`done` has the verdict of each plan that an earlier search ran, by its key."""
        self.short_cuts = short_cuts
        self.order = TrialOrder(seed)
        """It has the plans that are due for a trial."""
        self.every: list[DerivedPlan] = []
        """Every plan that was added, whether it has been taken or not."""
        self.implied: list[DerivedPlan] = []
        """Those that other plans' trials have decided."""
        self._verdicts = dict(done or {})
        self._held: list[DerivedPlan] = []
        self._samples: dict[str, list[str]] = defaultdict(list)
        """For each value of `like`, the keys of the plans that are run to stand for the others."""
        self._changed: dict[str, Set[str]] = {}
        """The resources that changed before a plan's faults had healed, by its key."""
        self._no_findings: set[str] = set()

    def add(self, derived_plans: Iterable[DerivedPlan]) -> None:
        fresh = {each.key: each for each in derived_plans if each.key not in self._verdicts}
        self._verdicts |= dict.fromkeys(fresh, _QUEUED)
        self.every += fresh.values()
        self.order.count_followers(fresh.values())
        for derived in sorted(
            fresh.values(), key=lambda each: (each.rank, self.order.tie_breaker(each))
        ):
            if derived.follows and self.short_cuts:
                self._held.append(derived)
            else:
                self.order.add(derived)
        self._review()

    def share_trials(self) -> None:
        self.order.shares = self.short_cuts

    def keep_apart(self, failed: DerivedPlan) -> None:
        """Other faults on the same request may well fail too, and would spoil a shared trial."""
        matches = [fault.get("match") for fault in failed.faults]
        self.order.keep_alone(
            each for each in self.every if each.company > 1 and each.faults[0]["match"] in matches
        )

    def note(self, derived: DerivedPlan, verdict: str, changed: Set[str] | None = None) -> None:
        """`changed` has the resources that changed before its faults had healed."""
        self._verdicts[derived.key] = verdict
        self._changed |= {} if changed is None else {derived.key: changed}
        self._review()

    def note_no_finding(self, failed: DerivedPlan) -> None:
        """Its failure was not confirmed, or does not count. So it implies nothing after all."""
        self._no_findings.add(failed.key)
        self._held += [each for each in self.implied if each.follows == failed.key]
        self.implied = [each for each in self.implied if each.follows != failed.key]
        self._review()

    @property
    def left(self) -> list[DerivedPlan]:
        return [*self.order.left, *self._held]

    def _review(self) -> None:
        held, self._held = self._held, []
        best: dict[str, tuple[int, bool]] = defaultdict(lambda: (0, False))
        for derived in (each for each in held if self._verdicts.get(each.follows) != "failed"):
            best[derived.like] = max(best[derived.like], _worth_as_a_sample(derived))
        # Where the usual error failed, an unusual one would too, so it is no sample of the others.
        for derived in sorted(held, key=lambda each: self._verdicts.get(each.follows) == "failed"):
            followed = self._verdicts.get(derived.follows)
            samples = {self._verdicts[key] for key in self._samples[derived.like]}
            if followed == _QUEUED:
                self._held.append(derived)
            elif not self._may_be_implied(derived) or "failed" in samples:
                self.order.add(derived)
            elif not derived.like or "passed" in samples:
                self.implied.append(derived)
            elif _QUEUED in samples or _worth_as_a_sample(derived) < best[derived.like]:
                self._held.append(derived)
            elif followed != "failed":
                self._samples[derived.like].append(derived.key)
                self.order.add(derived, ranks.SAMPLE)
            elif any(each.like == derived.like for each in self._held):
                self._held.append(derived)
            else:
                self.order.add(derived)

    def _may_be_implied(self, derived: DerivedPlan) -> bool:
        followed, resource = self._verdicts.get(derived.follows), derived.unless_changes
        if resource and resource in self._changed.get(derived.follows, {resource}):
            return False
        if followed == "failed":
            return bool(derived.like) and derived.follows not in self._no_findings
        return followed in ("passed", "known-bug")


def _worth_as_a_sample(derived: DerivedPlan) -> tuple[int, bool]:
    """The best shares its trial with the most plans, or else lasts for a while."""
    return derived.company, derived.faults[0].get("end") != ONCE
