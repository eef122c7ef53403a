"""Plans that share a trial: what their faults show, and what the sweep makes of it."""

import asyncio
import dataclasses

import pytest

from reconverge.explore import jobs, shared_trials
from reconverge.explore.baseline_behaviour import BaselineBehaviour
from reconverge.explore.derived_plans import ONCE, DerivedPlan, fault
from reconverge.explore.findings import Progress, TrialOfPlan
from reconverge.explore.jobs import Outcome
from reconverge.explore.pairs import Recoveries
from reconverge.explore.plan_queue import PlanQueue
from reconverge.explore.sweep import Sweep
from reconverge.explore.symptoms import Symptom
from reconverge.history import records as r
from reconverge.results.result import Result

import support
from searches import baseline, derive_all, report

CREATE = {"verb": "create", "resource": "configmaps"}


def refusal(match, status=500):
    return DerivedPlan("create", "refuse", (fault("error", match, ONCE, status=status),), 0, 24)


def told(plans, writes):
    """A history of creates, by name. A capital letter is one that its plan's fault refuses."""
    story = support.Story()
    for plan in plans:
        story.add(r.Armed(fault=plan.faults[0]["match"]["name"], family="errors", text="500"))
    for t, name in enumerate(writes, 1):
        resource = "secrets" if name in "sS" else "configmaps"
        story.write(t, "create", group="", resource=resource, name=name.lower())
        if name.isupper():
            sent = next(each for each in reversed(story.records) if isinstance(each, r.Request))
            story.add(r.Hit(t=t, fault=name.lower(), id=sent.id))
    return story


@pytest.mark.parametrize(
    ("writes", "helped", "dropped"),
    [
        ("AaBb", "", ""),
        # It went on after the first error, and came back only for the second.
        ("ABab", "a", ""),
        ("ABb", "a", "a"),
        ("AaB", "", "b"),
        ("AABab", "", ""),
    ],
)
def test_a_retry_counts_only_if_no_other_fault_came_ahead_of_it(writes, helped, dropped):
    plans = [refusal(CREATE | {"name": name}) for name in "ab"]
    shares = dict(zip("ab", shared_trials.shares(plans, told(plans, writes).until(9)), strict=True))
    assert "".join(name for name in shares if shares[name].is_helped) == helped
    assert "".join(name for name in shares if shares[name].is_dropped) == dropped


def test_each_fault_meets_the_write_that_it_would_meet_alone(runner, tmp_path):
    steps = [{"apply": "widget.yaml"}, {"wait": "widgets/one", "for": "condition=Ready"}]
    steps += [{"patch": "widgets/one", "with": {"spec": {"size": 7}}}]
    steps += [{"wait": "widgets/one", "for": "jsonpath={.status.size}=7"}]
    case = support.case(support.widgets(tmp_path, defect="silent", workloads={"create": steps}))
    child = {"verb": ["create", "update"], "resource": "configmaps"}
    idle = refusal({"verb": "delete", "resource": "configmaps"})
    plans = shared_trials.in_order([refusal(child | {"nth": 2}), idle, refusal(child)])
    shared = dataclasses.replace(case, plan=shared_trials.joined(plans).plan)
    outcome = jobs.trial(runner, shared)
    assert (outcome.result.verdict, outcome.all_held) == ("inconclusive", True)
    shares = shared_trials.shares(plans, support.saved(runner, outcome.result))
    assert [[hit.verb for hit in each.hits] for each in shares] == [[], ["create"], ["update"]]


class Swept:
    """A sweep of refused creates, whose trials end as `play` says."""

    def __init__(self, names, play, shown_at=lambda _: 0, **outcome):
        self.shown_at, self.outcome = shown_at, outcome
        self.progress, self.followed, self.ran, self.play = Progress(), [], [], play
        self.recoveries = {"create": Recoveries(BaselineBehaviour([baseline()]))}
        self.queue = PlanQueue(0)
        self.queue.add(refusal(CREATE | {"name": name}) for name in names)
        self.queue.share_trials()
        sweep = Sweep(self.queue, self, self)

        async def go():
            while await sweep.next():
                pass

        asyncio.run(go())

    async def run(self, choose, lane):
        if not (job := choose()):
            return None
        self.ran.append(names := self.names(job.case))
        symptoms = self.play(names)[1]
        result = Result.model_construct(verdict="failed" if symptoms else "passed", seconds=1)
        breaks = [("secrets", self.shown_at(names))] * len(symptoms)
        keys = {key: value(names) for key, value in self.outcome.items()}
        return Outcome(result, symptoms, breaks=breaks, all_held=not symptoms, **keys)

    def names(self, derived):
        return "".join(each["match"]["name"] for each in derived.faults)

    def case_of(self, derived):
        return derived

    def history_of(self, tried):
        plans = [tried.derived.having([each]) for each in tried.derived.faults]
        story = told(plans, self.play(self.names(tried.derived))[0].replace("!", ""))
        if "!" in self.play(self.names(tried.derived))[0]:
            report(story, 1.5, "Refused")
        return story.until(99, rest=98)

    def record(self, derived, outcome):
        return TrialOfPlan(derived, outcome)

    def follow_up(self, tried):
        self.followed += [self.names(tried.derived)] * (tried.verdict == "failed")


def retried(names):
    return "".join(name.upper() + name for name in names)


TWINS = [Symptom("no-duplicates", "Twins.", "", frozenset())]
STUCK = [Symptom("converges", "Stuck.", "", frozenset(), 30)]
MANY = "abcdefghijkl"


def test_one_trial_passes_all_its_plans():
    swept = Swept(MANY, lambda names: (retried(names), []))
    assert (len(swept.ran), len(swept.progress.passed_in_company)) == (1, 12)


def test_a_plan_that_never_fires_in_company_ends_in_a_trial_of_its_own():
    swept = Swept("abc", lambda names: (retried(names.replace("a", "")), []))
    assert (swept.ran[-1], len(swept.progress.passed_in_company)) == ("a", 2)


def test_a_failure_is_narrowed_to_its_plan_and_the_others_are_decided():
    swept = Swept(MANY, lambda names: (retried(names), TWINS * ("e" in names)))
    assert (swept.followed, len(swept.ran), len(swept.progress.swept)) == (["e"], 8, 12)
    assert len(swept.progress.excuses) == 2


def test_the_last_fault_ahead_of_a_violation_is_tried_first_and_the_rest_share_a_trial_again():
    def play(names):
        return retried(names), TWINS * ("e" in names)

    swept = Swept(MANY, play, lambda names: retried(names).find("E") + 1.5)
    assert (swept.followed, [len(names) for names in swept.ran]) == (["e"], [12, 1, 6, 5])


# One runs again in any case: that ahead of the first write on Secrets, which no baseline has.
@pytest.mark.parametrize(("more", "again"), [([], 1), (STUCK, 11)])
def test_the_others_pass_if_nothing_is_amiss_but_what_one_does_alone_elsewhere(more, again):
    swept = Swept(
        MANY.replace("e", "s"),
        lambda names: (retried(names), TWINS * ("s" in names)),
        lambda names: retried(names).find("S") + 1.5,
        amiss=lambda names: TWINS + more * (names != "s"),
        all_else_held=lambda _: True,
    )
    assert (swept.followed, sum(map(len, swept.ran[2:]))) == (["s"], again)
    assert len(swept.progress.swept) == 12


def test_a_plan_of_two_holds_has_fired_only_if_both_have_and_one_that_was_ended_gave_way():
    def holds(*resources):
        faults = (fault("watch-hold", {"resource": each}, {"duration": 1}) for each in resources)
        return DerivedPlan("create", "hold-two", tuple(faults))

    plans, story = [holds("a", "b"), holds("c", "d"), holds("e")], support.Story()
    turns = [each.turn for each in shared_trials.joined(plans).plan.faults]
    assert [turns.index(each) for each in turns] == [0, 0, 2, 2, 4]
    story.add(*(r.Armed(fault=name, family="watch", text="") for name in "abcde"))
    for t, name in enumerate("abc", 1):
        story.add(r.Request(id=t, verb="watch", resource=name), r.Hit(t=t, fault=name, id=t))
    shares = shared_trials.shares(plans, story.add(r.Switch(t=4, fault="d", on=False)).until(9))
    assert [(len(s.hits), s.gave_way) for s in shares] == [(2, False), (0, True), (0, False)]


def test_each_refused_restart_follows_its_own_cut():
    plans = [each for each in derive_all() if each.kind == "refuse-restart"]
    faults = shared_trials.joined(plans).plan.faults
    cuts = [each.name for each in faults[::2]]
    assert ([each.start.after for each in faults[1::2]], len(set(cuts))) == (cuts, 3)


def test_a_failure_that_takes_two_faults_is_looked_into_as_it_is():
    swept = Swept("abc", lambda names: (retried(names), TWINS * ({"a", "b"} <= {*names})))
    assert ([sorted(each) for each in swept.followed], swept.progress.excuses) == ([[*"abc"]], {})


@pytest.mark.parametrize(("pause", "suspects"), [("zzz", 0), ("", 1)])
def test_a_dropped_write_is_excused_only_by_a_back_off_that_had_grown(pause, suspects):
    def play(names):
        writes = retried(names)
        return (writes[0] + pause + writes[1:-1], STUCK) if names[3:] else (writes, [])

    swept = Swept("abcd", play)
    assert (len(swept.followed), len(swept.progress.swept)) == (suspects, 4)


def test_another_failure_of_a_part_does_not_account_for_that_of_the_whole():
    def play(names):
        return retried(names), TWINS if names[2:] else STUCK * (names == "a")

    assert sorted(map(len, Swept("abc", play).followed)) == [1, 3]


def test_a_fault_that_met_the_repeat_of_a_stored_write_is_not_passed():
    plans = [DerivedPlan("w", "k", (fault("lost-reply", {"nth": n}, ONCE),)) for n in (1, 2)]
    story = support.Story()
    for t, name in enumerate("ab", 1):
        story.add(r.Armed(fault=name, family="errors", text="")).write(t, body={"same": True})
        sent = next(each for each in reversed(story.records) if isinstance(each, r.Request))
        story.add(r.Hit(t=t, fault=name, id=sent.id))
    history = story.until(9)
    shares = list(shared_trials.shares(plans, history))
    assert list(shared_trials.displaced(shares, [], history)) == shares[1:]


def test_a_fault_that_the_target_reports_gets_its_own_trial_so_that_pairs_are_derived():
    swept = Swept("abc", lambda names: (f"{retried(names)}!", []))
    assert swept.ran[1:] == [swept.ran[0][0]]


@pytest.mark.parametrize(("status", "is_displaced"), [(409, True), (200, False)])
def test_a_hold_that_starts_at_a_retry_under_an_earlier_one_is_not_passed(status, is_displaced):
    starts = ({"step": 1}, {"request": {"verb": "update", "nth": 2}})
    holds = (fault("watch-hold", {}, {"duration": 1}, start=each) for each in starts)
    plans, story = [DerivedPlan("w", "hold", (each,)) for each in holds], support.Story()
    for t, name in ((1, "a"), (4, "b")):
        story.add(r.Armed(fault=name, family="watch", text=""), r.Request(id=900 + t, verb="watch"))
        story.add(r.Hit(t=t, fault=name, id=900 + t))
    history = story.write(1.5, "update", status).write(1.8, "update").until(9)
    shares = list(shared_trials.shares(plans, history))
    assert list(shared_trials.displaced(shares, [], history)) == shares[1:] * is_displaced
