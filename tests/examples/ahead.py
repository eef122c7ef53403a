"""Examples for `stays-settled`: what a target does once its clock has been moved on."""

from reconverge.history import records as r
from reconverge.history.history import History

from examples.common import BROKEN, HELD, NOT_READY, SKIPPED, UNKNOWN, Example, usual
from stories import READY, Run


def a_day_later(deed=lambda run: run, run=None, seconds=86400):
    run = run or usual()
    records = run.end(after=1).records
    run.story.records, run.now = [], run.now + 1
    # A request's id is its place among the story's records.
    run.story.records += records
    deed(run.add(r.Phase(name="look ahead")))
    run.add(r.Skip(since=run.now, seconds=seconds)).add(r.Phase(name="looked ahead"))
    return History(run.story.records)


def lapse(run):
    return run.report(NOT_READY)


def flicker(run):
    return lapse(run).report(READY)


def second_server(run):
    return run.create("deployments.apps", "another-server", spec={"replicas": 2})


def scratch(run):
    return second_server(run).delete("deployments.apps", "another-server")


def note_the_time(run):
    return run.report(READY, checks=7)


def lacking_a_server():
    return Run().create("secrets", "one-login").ready()


def panic(run):
    return run.add(r.Panic(component="c", happened=run.now, message="panic: nil map"))


def flickering_before():
    return flicker(usual())


QUIET = [a_day_later(), a_day_later()]
STAYS_SETTLED = {
    "nothing happens": Example(HELD, a_day_later(), {}, QUIET),
    "Ready lapses": Example(BROKEN, a_day_later(lapse), {}, QUIET),
    "Ready lapses for a moment": Example(BROKEN, a_day_later(flicker), {}, QUIET),
    "it lapses in a baseline too": Example(
        HELD, a_day_later(flicker), {}, [*QUIET, a_day_later(flicker)]
    ),
    "a late duplicate, though the baselines flicker": Example(
        BROKEN, a_day_later(second_server), {}, [a_day_later(flicker)]
    ),
    "a late object that the baselines make too": Example(
        HELD, a_day_later(second_server), {}, [a_day_later(second_server)]
    ),
    "a late deletion": Example(
        BROKEN, a_day_later(lambda run: run.delete("secrets", "one-login")), {}, QUIET
    ),
    "an object that is gone again": Example(HELD, a_day_later(scratch), {}, QUIET),
    "another field changes": Example(HELD, a_day_later(note_the_time), {}, QUIET),
    "the lapse is ignored": Example(HELD, a_day_later(lapse), {"ignore": ["widgets"]}, QUIET),
    "it flickers as in each reconcile": Example(
        HELD, a_day_later(flicker), {}, [a_day_later(run=flickering_before())]
    ),
    "it lapses for good, where it otherwise flickers": Example(
        BROKEN, a_day_later(lapse), {}, [a_day_later(run=flickering_before())]
    ),
    "a baseline is caught with a scratch object": Example(
        HELD, a_day_later(scratch), {}, [a_day_later(second_server)]
    ),
    "it panics": Example(BROKEN, a_day_later(lambda run: panic(run).exit(2), seconds=0), {}, QUIET),
    "it panics in a baseline too": Example(HELD, a_day_later(panic), {}, [a_day_later(panic)]),
    "it exits, and then works anew": Example(
        SKIPPED, a_day_later(lambda run: flicker(run.exit(1)), seconds=0), {}, QUIET
    ),
    "the look ahead stopped early": Example(SKIPPED, a_day_later(seconds=60), {}, QUIET),
    "it lapses, and is never idle again": Example(BROKEN, a_day_later(lapse, seconds=0), {}, QUIET),
    "the harness has trouble": Example(
        UNKNOWN, a_day_later(lambda run: run.add(r.Trouble(message="no disk"))), {}, QUIET
    ),
    "the end state was wrong": Example(
        SKIPPED, a_day_later(second_server, lacking_a_server()), {}, QUIET
    ),
    "there is no clock": Example(SKIPPED, usual().end()),
}
