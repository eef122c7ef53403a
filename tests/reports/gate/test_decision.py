"""`reconverge gate`, on summaries."""

import datetime
import json

import pytest
import yaml

from reconverge import cli
from reconverge.reports.gate.policy import Policy

TODAY = datetime.datetime.now(datetime.UTC).date()
WAIVER = {
    "target": "t",
    "reason": "Being fixed.",
    "link": "https://example.test/1",
    "expires": TODAY,
}


def trial(verdict="passed", **keys):
    names = {"target": "t", "version": "1", "cluster": "embedded", "workload": "w", "fault": "p"}
    figures = {"hits": 1, "seconds": 5.0, "recovery_seconds": 1.0}
    return names | figures | {"families": [], "verdict": verdict, "broken": []} | keys


def timed(*seconds, key="recovery_seconds", **keys):
    return [trial(**{key: time_taken}, **keys) for time_taken in seconds]


def known(title, **keys):
    return trial("known-bug", known_bugs=[{"title": title, "link": ""}], **keys)


@pytest.fixture
def gate(tmp_path, capsys):
    def run(results, baseline=None, policy=None, **keys):
        words = []
        for flag, found, more in (([], results, keys), (["--baseline"], baseline, {})):
            if found is not None:
                folder = tmp_path / f"run{len(words)}"
                folder.mkdir(exist_ok=True)
                text = (
                    found
                    if isinstance(found, str)
                    else json.dumps({"format": 1, "results": found} | more)
                )
                (folder / "summary.json").write_text(text)
                words += [*flag, str(folder)]
        if policy is not None:
            (tmp_path / "policy.yaml").write_text(yaml.safe_dump(policy))
            words += ["--policy", str(tmp_path / "policy.yaml")]
        return cli.main(["gate", *words]), "".join(capsys.readouterr())

    return run


def test_a_clean_run_passes_with_its_known_bugs(gate):
    assert gate([trial(), known("a", fault="q")])[0] == 0


@pytest.mark.parametrize(
    ("results", "keys", "said"),
    [
        ([trial(), trial("failed", fault="q")], {}, "failed: t 1, w under q"),
        ([trial("inconclusive")], {}, "inconclusive: t 1, w under p"),
        ([], {}, "holds no trial"),
        ([trial()], {"finished": False}, "did not finish"),
        ([trial()], {"shards": {"count": 3, "present": [1, 3], "division": ""}}, "Shard 2 of 3"),
        ([trial()], {"shards": {"count": 2, "present": [1], "division": ""}}, "Shard 2 of 2"),
        ([trial()], {"shards": {"count": 2, "present": [2], "division": ""}}, "Shard 1 of 2"),
    ],
)
def test_what_is_refused_by_default(gate, results, keys, said):
    code, text = gate(results, **keys)
    assert (code, said in text) == (1, True), text


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ([trial(), trial(fault="q")], [trial()], "vanished: t 1, w under q"),
        ([trial(), trial(version="2")], [trial()], "vanished: t 2"),
        ([trial(version="2")], [known("a")], "known-bug: t 1, w under p"),
        ([known("a")], [known("b")], "did not have this: b"),
        ([known("a"), trial(version="2")], [known("a"), known("a", version="2")], "known-bug: t 2"),
        ([trial()], [trial("known-bug", broken=["never"])], "a break of never in w under p"),
        (timed(1, 1.1, 1.2), timed(20, 22, 45), "rose from 1.1 to 22 s"),
        (timed(1, 1.1, 1.2), timed(3.2, 3.3, 3.4, version="2"), "rose from 1.1 to 3.3 s"),
        (
            timed(20, 21, 22, key="requests"),
            timed(32, 32, 33, key="requests"),
            "from 21 to 32; the",
        ),
        (timed(1, 1, 1), timed(9, 9, 9), "recovery: t 1"),
        (timed(1, 1, 1), timed(9, 9, 9), "compared for 1 trials"),
        (timed(1, 1, 1, key="requests"), timed(20, 20, 20, key="requests"), "requests: t 1"),
        ([], [trial()], "reference run: The run holds no trial"),
    ],
)
def test_what_is_refused_against_a_reference_run(gate, before, after, said):
    code, text = gate(after, before)
    assert (code, said in text) == (1, True), text


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([known("a")], [trial(version="2")]),
        ([trial()], [trial(), trial(fault="new")]),
        ([known("a"), trial(fault="q")], [known("a"), known("a", fault="q")]),
        (timed(1, 1, 1), timed(3, 3, 3)),
        (timed(20, 20, 20), timed(25, 25, 25)),
        (timed(1, 1, 9), timed(5, 5, 5)),
        (timed(1, 1, 1), timed(1, 5, 5)),
        (timed(1, 1), timed(9, 9, 9)),
        (timed(1, 1, 1), timed(9, 9, None)),
        ([*timed(1, 1), known("a")], timed(9, 9, 9)),
        (timed(9, 9, 9), timed(1, 1, 1)),
        (timed(20, 20, 20, key="requests"), timed(30, 30, 30, key="requests")),
    ],
    ids=[
        *("cured", "new trial", "race", "floor", "share", "noisy before", "noisy after"),
        *("few before", "few after", "few passed", "better", "few requests"),
    ],
)
def test_what_is_let_through(gate, before, after):
    assert gate(after, before)[0] == 0


def test_the_policy_sets_the_margins(gate):
    policy = {"margins": {"recovery": "10%", "recovery_floor": "100ms"}}
    assert gate(timed(1.2, 1.2, 1.2), timed(1, 1, 1), policy)[0] == 1
    assert gate(timed(1.05, 1.05, 1.05), timed(1, 1, 1), policy)[0] == 0


@pytest.mark.parametrize(
    ("keys", "code", "said"),
    [
        ({}, 0, "Waived until"),
        ({"expires": TODAY - datetime.timedelta(1)}, 1, "Expired on"),
        *(({key: "other"}, 1, "Unused") for key in ("target", "version", "workload", "plan")),
        ({"only": "recovery"}, 1, "Unused"),
        ({"expires": "soon"}, 2, "policy.yaml:2: waivers[0].expires: 'soon' is not a date"),
        ({"reason": " "}, 2, "waivers[0].reason"),
        ({"only": "faild"}, 2, "Did you mean 'failed'"),
    ],
)
def test_waivers(gate, keys, code, said):
    status, text = gate([trial("failed")], policy={"waivers": [WAIVER | keys]})
    assert (status, said in text, "Unused" in text) == (code, True, said == "Unused"), text


def test_no_waiver_covers_an_unfinished_run(gate):
    assert gate([trial()], policy={"waivers": [WAIVER]}, finished=False)[0] == 1


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"format": 1, "results": [', "is damaged"),
        ("[]", "is damaged"),
        ('{"format": 1}', "results: Field required"),
        (json.dumps({"format": 1, "results": [trial("fine")]}), "results.0.verdict"),
        (json.dumps({"format": 1, "results": timed(float("nan"))}), "recovery_seconds"),
        ('{"format": 2, "trials": []}', "Upgrade reconverge"),
    ],
)
def test_a_damaged_summary_is_never_a_pass(gate, text, said):
    for code, printed in (gate(text), gate([trial()], text)):
        assert (code, said in printed) == (2, True), printed


def test_a_newer_policy_is_refused(gate):
    code, text = gate([trial()], policy={"format": 2})
    assert (code, "Upgrade reconverge" in text) == (2, True)


def test_outside_text_cannot_act_on_the_terminal(gate):
    assert "\x1b" not in gate([trial("failed", target="\x1b[2J", message="\x1b]0;x")])[1]


def test_every_reason_is_given_at_once(gate):
    run = [
        trial("failed", message="converges: It was not Ready.\nMore.\nAnd more."),
        trial("failed", fault="q", broken=["never"]),
    ]
    text = gate(run, [trial(fault="x"), trial(fault="y")], finished=False)[1]
    assert [line.split(maxsplit=1)[1] for line in text.splitlines() if "refused " in line] == [
        "The run did not finish.",
        "failed: t 1, w under p: converges: It was not Ready.",
        "failed: t 1, w under q: never",
        *(
            f"vanished: t 1, w under {p}: it is in the reference run, and not in this run"
            for p in "xy"
        ),
    ]


def test_a_version_that_the_candidate_adds_does_not_stand_in_for_another(gate):
    assert gate([trial(version="2"), trial(version="3")], [trial()])[0] == 1


def test_each_waiver_that_was_needed_counts_as_used(gate):
    waivers = [WAIVER | {"plan": plan} for plan in "pq"]
    code, text = gate([trial("failed", fault=plan) for plan in "pq"], policy={"waivers": waivers})
    assert (code, "Unused" in text) == (0, False)


@pytest.mark.parametrize(("seconds", "code"), [(149.8, 0), (150.2, 1)])
def test_a_margin_is_just_the_percentage_given(gate, seconds, code):
    policy = {"margins": {"recovery": "50%"}}
    assert gate(timed(*[seconds] * 3), timed(100, 100, 100), policy)[0] == code


@pytest.mark.parametrize(("best", "code"), [(10, 0), (20, 1)])
def test_a_wide_spread_excuses_a_candidate_only_if_its_best_keeps_up(gate, best, code):
    assert gate(timed(best, 30, 90), timed(10, 10, 10))[0] == code


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"margins": {"recovery": "0.25"}}, "'0.25' is not a percentage"),
        ({"waivers": [{"target": " "}]}, "it is empty"),
    ],
)
def test_a_mistake_in_a_policy_is_named(keys, said):
    with pytest.raises(ValueError, match=said):
        Policy.model_validate(keys)


@pytest.mark.parametrize(("verdict", "code"), [("passed", 0), ("failed", 1)])
def test_a_derived_plan_that_is_not_run_again_is_missed_only_if_it_did_not_pass(
    gate, verdict, code
):
    assert gate([trial()], [trial(), trial(verdict, fault="q", is_derived=True)])[0] == code


def slow(seconds, *, recovered=True, is_all_that_broke=True):
    later = {"seconds": seconds, "recovered": recovered, "is_all_that_broke": is_all_that_broke}
    return trial("failed", later=later)


@pytest.mark.parametrize(
    ("result", "code", "said"),
    [
        (slow(300), 0, "recovers after 5 minutes"),
        (slow(3600), 1, "recovers after 1 hour,"),
        (slow(300, is_all_that_broke=False), 1, "recovers after 5 minutes"),
        (slow(86400, recovered=False), 1, "had not recovered in 24 hours"),
        (trial("failed"), 1, "failed: t 1"),
        (trial("inconclusive"), 1, "inconclusive: t 1"),
    ],
)
def test_a_waiver_for_the_slow_hides_no_other_failure(gate, result, code, said):
    found, text = gate([result], policy={"waivers": [WAIVER | {"recovers_within": "5m"}]})
    assert found == code
    assert said in text


def covered(*states):
    branches = [
        {"file": "a.go", "line": line, "condition": "", "call": "", "state": state}
        for line, state in enumerate(states)
    ]
    names = {"target": "t", "version": "1", "code": ""}
    return [names | {"statements": 1, "ran": "1", "branches": branches}]


@pytest.mark.parametrize(
    ("coverage", "code", "said"),
    [
        (covered("ran", "never ran", "never reached"), 0, ""),
        (covered("ran", "never ran", "never ran"), 1, "33.3% of its error branches ran"),
        (covered("never reached"), 1, "no error branch was measured"),
        ([], 1, "no error branch was measured"),
        ([covered()[0] | {"language": "Java"}], 1, "not measured in Java, so its share is unknown"),
    ],
)
def test_a_policy_may_demand_a_share_of_the_error_branches(gate, coverage, code, said):
    policy = {"error_branches": "50%", "waivers": [WAIVER | {"plan": "p"}]}
    found, text = gate([trial()], policy=policy, coverage=coverage)
    assert found == code
    assert said in text
