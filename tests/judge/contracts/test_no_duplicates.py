import pytest

from reconverge.history import records as r
from reconverge.judge.contracts.no_duplicates import NoDuplicates

from stories import SALTED_BASELINES, Run, breaks, contract, ending, making, obj
from support import Story, violation


@pytest.mark.parametrize(("owners", "holds"), [("xy", True), ("x", True), ("xx", False)])
def test_no_duplicates_counts_for_each_owner(owners, holds):
    baselines = [ending(obj("a", owner="x"), obj("b", owner="y"))] * 2
    history = ending(*(obj(f"n{number}", owner=owner) for number, owner in enumerate(owners)))
    assert (violation(NoDuplicates(), history, baselines) is None) == holds


@pytest.mark.parametrize(("removed", "holds"), [("first", True), ("", False)])
def test_only_what_a_fault_removed_may_be_made_again(removed, holds):
    story = (
        making(obj("a", "first"), obj("a", "second"))
        .fault([], 2)
        .add(r.Hit(t=1, fault="f", id=0, uid=removed))
    )
    assert (violation(NoDuplicates(), story.until(9, rest=2), SALTED_BASELINES) is None) == holds


def test_duplicates_are_counted_by_kind_of_owner_if_its_name_is_made_up():
    baselines = [ending(obj("a", owner=owner)) for owner in "xy"]
    twice = ending(obj("a", owner="z"), obj("b", owner="z"))
    assert violation(NoDuplicates(), ending(obj("a", owner="z")), baselines) is None
    assert "2 configmaps for Widget, and 1" in violation(NoDuplicates(), twice, baselines).sentence
    assert violation(NoDuplicates(ignore="configmaps"), twice, baselines) is None


def test_duplicates_count_in_a_trial_that_got_only_part_of_the_way():
    assert violation(NoDuplicates(), making(obj("a"), obj("b")).until(9), SALTED_BASELINES)


def test_what_went_with_an_owner_that_a_fault_removed_may_be_made_again():
    story = making(obj("a", "first", "x"), obj("a", "second", "x")).fault([], 2)
    history = story.add(r.Hit(t=1, fault="f", id=0, uid="x")).until(9, rest=2)
    assert violation(NoDuplicates(), history, [ending(obj("a", owner="x"))] * 2) is None


@pytest.mark.parametrize(("ignore", "broken"), [("widgets", False), ("gadgets", True)])
def test_duplicates_are_ignored_by_the_plural_alone(ignore, broken):
    story = Story().write(1, "create", 201).widget(1, True, "ADDED")
    assert breaks(contract("no-duplicates", ignore=ignore), story, [ending()]) == broken


@pytest.mark.parametrize(
    ("owner_goes_at", "is_collected", "holds"),
    [(2, True, True), (2, False, False), (4, True, False)],
)
def test_what_is_made_for_a_deleted_owner_is_no_duplicate(owner_goes_at, is_collected, holds):
    late, story = obj("a", "late", owner="x"), making(obj("a", "first", owner="x"))
    making(late, at=3, story=story.change(owner_goes_at, obj("x"), "DELETED"))
    if is_collected:
        story.change(5, late, "DELETED", "configmaps")
    baselines = [ending(obj("a", owner="x"))] * 2
    assert (violation(NoDuplicates(), story.until(40, rest=6), baselines) is None) == holds


@pytest.mark.parametrize(("names", "holds"), [("ab", True), ("abc", False)])
def test_a_service_may_hold_a_thing_and_its_successor_at_once(names, holds):
    def story(*events):
        made = Story()
        for t, (event, name) in enumerate(events, 1):
            thing = {"metadata": {"name": name, "uid": name}}
            made.change(t, thing, event, resource="db" + r.IN_SERVICE)
        return made.until(9, rest=8)

    baseline = story(("ADDED", "a"), ("DELETED", "a"), ("ADDED", "b"))
    trial = story(*(("ADDED", name) for name in names), ("DELETED", "a"))
    assert (violation(NoDuplicates(), trial, [baseline] * 2) is None) == holds


@pytest.mark.parametrize(
    ("usual", "made", "may_be_chance"),
    [((20, 20), 40, False), ((20, 20), 22, True), ((15, 20), 40, True)],
)
def test_far_more_than_baselines_agree_on_needs_no_further_baselines(usual, made, may_be_chance):
    history, *baselines = (
        ending(*(obj(f"n{number}") for number in range(count))) for count in (made, *usual)
    )
    assert violation(NoDuplicates(), history, baselines).may_be_chance == may_be_chance


@pytest.mark.parametrize(
    ("inject", "replacements", "is_broken"),
    [("pod-lose-volume", 1, False), ("pod-lose-volume", 2, True), ("pod-kill", 1, True)],
)
def test_a_claim_that_a_fault_deleted_may_be_replaced_once(inject, replacements, is_broken):
    def with_a_claim():
        run = Run().create("persistentvolumeclaims", "db-1")
        volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "db-1"}}]
        return run.store("pods", obj("db", spec={"volumes": volumes}), "ADDED")

    run = with_a_claim().add(r.Armed(fault="f", family="pods", text="", spec={"inject": inject}))
    run.add(r.Hit(fault="f", id=0, uid="db"))
    for number in range(replacements):
        run.create("persistentvolumeclaims", f"db-{number + 2}")
    found = violation(NoDuplicates(), run.ready().end(), [with_a_claim().ready().end()])
    assert bool(found) == is_broken
