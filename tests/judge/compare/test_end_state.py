"""What passes as the same end state, and why. Beside each rule stands a bug that it could hide."""

import pytest

from reconverge.history import records as r
from reconverge.history.history import History
from reconverge.history.secrets import Secrets
from reconverge.judge.compare import excuses
from reconverge.judge.compare.end_state import Comparison, EndState

from examples.common import LEASES, hit
from stories import READY, WIDGETS, Run, obj

ALWAYS = {"type": "Ready", "status": "True"}


def found(ours, *baselines, ignore=()):
    ours, *baselines = (
        given.end() if isinstance(given, Run) else given for given in (ours, *baselines)
    )
    rules = excuses.Excuses("same-end-state", ignore, "It may.")
    return list(Comparison(baselines, rules).differences(EndState(ours)))


def verdict(*runs, **keys):
    """`differs`, `same`, or the weakest kind of excuse that it took."""
    kinds = {
        difference.excuse.by if difference.excuse else "differs"
        for difference in found(*runs, **keys)
    }
    order = ("differs", "declaration", "convention", "evidence")
    return next((kind for kind in order if kind in kinds), "same")


def failing(*runs):
    return [str(difference) for difference in found(*runs) if not difference.excuse]


def having(value, run=None, **more):
    return (run or Run()).create("configmaps", "a", data={"x": value, **more})


def digest(text):
    return Secrets().without_values({"stringData": {"k": text}})["stringData"]["k"]


A, B, C = (f"{n}b9e3c1a-7f00-4c5d-8e21-0a1b2c3d4e5f" for n in "abc")
PEM = "-----BEGIN CERTIFICATE-----\nMIIC{}\n-----END CERTIFICATE-----\n"
VALUES = {
    # The trial's value, the baselines', and the verdict.
    "swapped roles": ("primary: b, replica: a", ["primary: a, replica: b"] * 2, "differs"),
    "swapped lines": ("deny all\nallow x", ["allow x\ndeny all"] * 2, "differs"),
    "a shuffled text": ("b,c,a", ["a,b,c", "c,a,b"], "evidence"),
    "a shuffled text that lacks one": ("b,c", ["a,b,c", "c,a,b"], "differs"),
    "a text whose end never moves": ("deny,a,b", ["a,b,deny", "b,a,deny"], "differs"),
    "swapped arguments": (["-f", "b", "-t", "a"], [["-f", "a", "-t", "b"]] * 2, "differs"),
    "a shuffled list": (list("bca"), [list("abc"), list("cab")], "evidence"),
    "a list whose end never moves": (list("zab"), [list("abz"), list("baz")], "differs"),
    "an item twice": (list("aab"), [list("ab")] * 2, "differs"),
    "crossed routes": (
        [{"host": "a", "to": "y"}, {"host": "b", "to": "x"}],
        [[{"host": "a", "to": "x"}, {"host": "b", "to": "y"}]] * 2,
        "differs",
    ),
    "a rule that allows all": ([{}], [[]] * 2, "differs"),
    "an empty selector": ({"selector": {}}, [{}] * 2, "differs"),
    "no selector": ({}, [{"selector": {}}] * 2, "differs"),
    "empty, as in one baseline": ({"selector": {}}, [{}, {"selector": {}}], "same"),
    "a list for a text": (["a"], ["a"] * 2, "differs"),
    "a state that a baseline has": ("Left", ["Left", "Right"], "evidence"),
    "a state that none has": ("Unknown", ["Running", "Pending"], "differs"),
    "a count in the range": (3, [2, 4], "evidence"),
    "a count of none": (0, [2, 3], "differs"),
    "a count above the range": (4, [1, 2, 3], "differs"),
    "counts of two baselines mixed": ("2/3 ready", ["2/2 ready", "3/3 ready"], "differs"),
    "a measurement": (75, [40, 60], "evidence"),
    "a measurement of nothing": (0, [10, 60], "differs"),
    "a measurement far out": (9000, [40, 60], "differs"),
    "a time taken": ("synced in 1.2s", ["synced in 31ms", "synced in 8.5ms"], "evidence"),
    "an error for a time taken": ("failed in 3ms", ["synced in 31ms", "synced in 8ms"], "differs"),
    "a hash": ("v-77aa01", ["v-4f1c9b", "v-9be0d2"], "evidence"),
    "a word for a hash": ("v-latest", ["v-4f1c9b", "v-9be0d2"], "differs"),
    "a hash that one baseline has otherwise": ("77aa01", [*["4f1c9b"] * 7, "9be0d2"], "differs"),
    "a count that one baseline has otherwise": (90, [*[3] * 7, 12], "differs"),
    "another word for a numbered name": ("unknown", ["worker1", "worker2"], "differs"),
    "no time at all taken": ("took 0s", ["took 1s", "took 2s"], "evidence"),
    "a time in a name": ("b-2030-01-01-12-00-02", ["b-20300101120000"] * 2, "same"),
    "an old time in a name": ("b-20300101110000", ["b-20300101120000"] * 2, "differs"),
    "a date of HTTP": ("Tue, 01 Jan 2030 12:00:02 GMT", ["2030-01-01T12:00:00Z"] * 2, "same"),
    "a stale checksum": ("77aa01", ["4f1c9b"] * 2, "differs"),
    "random letters": ("qoxel", ["abrut", "kemif", "zolap", "wunse"], "evidence"),
    "a random UUID": (C, [A, B], "evidence"),
    "a UUID that was fixed": (C, [A, A], "differs"),
    "a certificate": (
        PEM.format("x+Qa/Zb" * 9 + "\nAb=="),
        [PEM.format("yRa+Tb9" * 9 + "\nCd+f"), PEM.format("zS/cUd7" * 9 + "\nE/g=")],
        "evidence",
    ),
    "no certificate": ("", [PEM.format("yRa+Tb9" * 9), PEM.format("zS/cUd7" * 9)], "differs"),
    "another host": ("192.0.2.6:27017", ["192.0.2.5:27017"] * 2, "differs"),
    "a made-up key": ({"m-77aa": 1}, [{"m-4f1c": 1}, {"m-9be0": 1}], "same"),
    "a made-up key's value": ({"m-77aa": 2}, [{"m-4f1c": 1}, {"m-9be0": 1}], "differs"),
    "another key for a made-up one": ({"error": 1}, [{"m-4f1c": 1}, {"m-9be0": 1}], "differs"),
    "no made-up key": ({}, [{"m-4f1c": 1}, {"m-9be0": 1}], "differs"),
    "a key that one baseline lacks": ({}, [{"k": 1}, {}], "evidence"),
    "another value under such a key": ({"k": 2}, [{"k": 1}, {}], "differs"),
    "a moment of the trial": ("2030-01-01T12:00:02Z", ["2030-01-01T12:00:00Z"] * 2, "same"),
    "a Unix time": (1893499201, [1893499200] * 2, "same"),
    "the zero time": ("0001-01-01T00:00:00Z", ["2030-01-01T12:00:00Z"] * 2, "differs"),
    "an expiry": ("2030-01-01T13:00:02Z", ["2030-01-01T13:00:00Z"] * 2, "evidence"),
    "an expiry that has passed": ("2030-01-01T11:00:00Z", ["2030-01-01T13:00:00Z"] * 2, "differs"),
    "an expiry of now": ("2030-01-01T12:00:00Z", ["2030-01-01T13:00:00Z"] * 2, "differs"),
    "a Unix expiry that has passed": (1893495600, [1893502800, 1893502830], "differs"),
    "a date that was fixed": ("2040-02-01T00:00:00Z", ["2040-01-01T00:00:00Z"] * 2, "differs"),
    "a random password": (digest("c" * 24), [digest("a" * 24), digest("b" * 24)], "evidence"),
    "an empty password": (digest(""), [digest("a" * 24), digest("b" * 24)], "differs"),
    "a default password": (digest("changeme"), [digest("a" * 24), digest("b" * 24)], "differs"),
    "a password that was fixed": (digest("b" * 24), [digest("a" * 24)] * 2, "differs"),
}


@pytest.mark.parametrize(("ours", "usual", "right"), VALUES.values(), ids=VALUES)
def test_a_value(ours, usual, right):
    assert verdict(having(ours), *map(having, usual)) == right


@pytest.mark.parametrize(("ours", "usual", "right"), VALUES.values(), ids=VALUES)
def test_the_order_of_the_baselines_changes_no_verdict(ours, usual, right):
    assert (verdict(having(ours), *map(having, usual[::-1])) == "differs") == (right == "differs")


@pytest.mark.parametrize(("clusters", "right"), [("11122222", "evidence"), ("11111122", "differs")])
def test_a_value_may_be_one_that_each_cluster_makes_up(clusters, right):
    def on(cluster, value):
        return having(value, Run().add(r.Backdrop(ports={f"2000{cluster}": "the registry"})))

    assert verdict(on(3, "77aa01"), *map(on, clusters, ["4f1c9b"] * 3 + ["9be0d2"] * 5)) == right


def test_digests_that_were_made_with_different_keys_prove_nothing():
    ours = having(digest("b" * 24)).end()
    ours.header.digest_key = "another"
    assert verdict(ours, *[having(digest("a" * 24))] * 2) == "evidence"


@pytest.mark.parametrize(
    ("usual", "ours", "right"),
    [
        ([("4f1c", "4f1c"), ("9be0", "9be0")], ("77aa", "77aa"), "evidence"),
        ([("4f1c", "4f1c"), ("9be0", "9be0")], ("77aa", "88bb"), "differs"),
        ([("4f1c", "5a5a"), ("9be0", "6b6b")], ("77aa", "88bb"), "evidence"),
        ([("4f1c", "5a5a"), ("9be0", "6b6b")], ("77aa", "77aa"), "differs"),
        ([("db-0", "db-0"), ("db-1", "db-1")], ("db-0", "db-1"), "differs"),
    ],
)
def test_what_is_equal_in_the_baselines_is_equal_in_the_trial(usual, ours, right):
    def run(one, other):
        return having(one).create("secrets", "b", data={"copy": f"of {other}"})

    assert verdict(run(*ours), *(run(*arguments) for arguments in usual)) == right


def test_an_ignored_place_does_not_make_the_others_wrong():
    runs = [having(x, y=y) for x, y in (("77aa", "88bb"), ("4f1c", "4f1c"), ("9be0", "9be0"))]
    assert verdict(*runs, ignore=("configmaps.data.x",)) == "declaration"


def referring(what, number):
    """Each run's cluster gives out other values. The ConfigMap holds one of them."""
    run = Run()
    run.version = 100 * number
    values = {"port": f"10.99.0.1:2000{number}", "set-up's uid": A.replace("7f00", f"7f0{number}")}
    set_up = obj("theirs", values["set-up's uid"], meta={"resourceVersion": f"70{number}"})
    run.add(r.Backdrop(ports={f"2000{number}": "the registry"}, objects=[("secrets", set_up)]))
    values["set-up's version"] = f"70{number}"
    for index, name in enumerate(("primary", "replica", "old")):
        address, uid = f"10.1.{number}.{index}", B.replace("7f00", f"7f{index}{number}")
        run.store("pods", obj(name, uid, status={"podIP": address}), "ADDED")
        values |= {f"{name}'s address": address, f"{name}'s uid": uid}
    run.store("pods", run.objects["pods", "old"], "DELETED")
    for age in ("an old", "the last"):
        run.store("secrets", obj("config"), "MODIFIED")
        values[f"{age} version"] = str(run.version)
    return having(values.get(what, what), run)


@pytest.mark.parametrize(
    ("usual", "ours", "right"),
    [
        *((value, value, "same") for value in ("port", "primary's uid", "primary's address")),
        ("set-up's uid", "set-up's uid", "same"),
        ("primary's uid", "old's uid", "differs"),
        ("primary's uid", C, "differs"),
        ("primary's address", "replica's address", "differs"),
        ("primary's address", "old's address", "differs"),
        ("port", "10.99.0.1:27017", "differs"),
        ("the last version", "the last version", "evidence"),
        ("set-up's version", "set-up's version", "evidence"),
        ("the last version", "an old version", "differs"),
        ("an old version", "the last version", "evidence"),
    ],
)
@pytest.mark.parametrize("second_cluster", [1, 2], ids=["clusters that count alike", "others"])
def test_what_the_cluster_gave_out_keeps_its_meaning(usual, ours, right, second_cluster):
    baselines = referring(usual, 1), referring(usual, second_cluster)
    assert verdict(referring(ours, 3), *baselines) == right


def test_a_reference_goes_stale_as_the_history_grows():
    run = referring("primary's address", 3)
    growing = History(run.end().records[:-1])
    rules, state = excuses.Excuses("same-end-state"), EndState(growing)
    comparison = Comparison([referring("primary's address", 1).end()], rules)
    assert not any(comparison.unexcused(state))
    gone = r.Change(t=99, event="DELETED", resource="pods", object=run.objects["pods", "primary"])
    growing._append(gone)
    assert [difference.actual for difference in comparison.unexcused(state)] == [
        "{address of deleted pods/primary}"
    ]


@pytest.mark.parametrize(
    ("first", "last", "right"),
    [({}, {"nodeName": "b"}, "same"), ({}, {}, "differs"), ({"nodeName": "b"}, None, "differs")],
)
def test_a_pod_may_be_bound_to_any_node(first, last, right):
    def pod(first, last):
        run = Run().create("pods", "p", spec=first)
        return run if last is None else run.update("pods", "p", spec=last)

    assert verdict(pod(first, last), pod({}, {"nodeName": "a"})) == right


@pytest.mark.parametrize(("managed", "right"), [({}, "same"), ({"f:nodePort": {}}, "differs")])
def test_a_node_port_is_the_servers_unless_somebody_asked_for_it(managed, right):
    def service(port):
        spec = {"ports": [{"port": 80, "nodePort": port}]}
        return Run().create("services", "s", spec=spec, meta={"managedFields": [{"x": managed}]})

    assert verdict(service(31001), service(30080)) == right


@pytest.mark.parametrize(
    ("key", "marks", "value", "right"),
    [
        ("volumes", {'k:{"name":"a"}': {}}, "", "evidence"),
        ("volumes", {'v:"a"': {}}, "", "evidence"),
        ("volumes", {}, "", "differs"),
        ("initContainers", {'k:{"name":"a"}': {}}, "", "differs"),
        ("env", {'k:{"name":"a"}': {}}, "", "evidence"),
        ("env", {'k:{"name":"a"}': {}}, "$(a)", "differs"),
    ],
)
def test_the_schema_says_whether_order_counts(key, marks, value, right):
    def run(names):
        fields = {"f:spec": {"f:pods": {'k:{"name":"p"}': {f"f:{key}": marks}}}}
        spec = {"pods": [{"name": "p", key: [{"name": name, "value": value} for name in names]}]}
        return Run().create("sets", "s", spec=spec, meta={"managedFields": [{"fieldsV1": fields}]})

    assert verdict(run("ba"), run("ab"), run("ab")) == right


def shards(number, *settings):
    run = Run()
    for index, setting in enumerate(settings):
        run.create(
            "configmaps", f"shard-{number}f{index}a", data=dict(zip("xy", setting, strict=False))
        )
    return run


@pytest.mark.parametrize(
    ("ours", "usual", "right"),
    [
        (["a", "a"], [["a"], ["a", "a", "a"]], "evidence"),
        ([], [["a"], ["a", "a"]], "differs"),
        (["a", "a", "a"], [["a"], ["a", "a"]], "differs"),
        (["b", "b"], [["a"], ["a", "a"]], "differs"),
        (["a", "b"], [["a"], ["a", "a"]], "differs"),
        (["b"], [["a"], ["a", "b"]], "differs"),
        (["bq", "ap"], [["ap", "bq"]] * 2, "evidence"),
        (["aq", "bp"], [["ap", "bq"]] * 2, "differs"),
        (["a", "b", "b"], [["a", "a", "b"]] * 2, "differs"),
    ],
)
def test_objects_with_made_up_names_are_compared_by_number_and_content(ours, usual, right):
    baselines = (shards(number + 1, *settings) for number, settings in enumerate(usual))
    assert verdict(shards(9, *ours), *baselines) == right


@pytest.mark.parametrize(("named", "right"), [("bbbbb", "evidence"), ("ccccc", "differs")])
def test_a_generated_name_must_be_that_of_an_object_that_stands(named, right):
    def run(one, other, named):
        made = Run()
        for suffix in (one, other, "ccccc"):
            made.create("pods", f"p-{suffix}", meta={"generateName": "p-"})
        return having(f"p-{named}", made.delete("pods", "p-ccccc"))

    usual = run("ddddd", "fffff", "ddddd"), run("ggggg", "hhhhh", "hhhhh")
    assert verdict(run("bbbbb", "jjjjj", named), *usual) == right


def reporting(*statuses, run=None):
    run = run or Run().fail()
    for status in statuses:
        run.report(ALWAYS, *status.pop("conditions", ()), **status)
    return run


def condition(kind, status):
    return {"conditions": [{"type": kind, "status": status, "reason": "Why"}]}


@pytest.mark.parametrize(
    ("statuses", "right"),
    [
        ([condition("Odd", "True"), condition("Odd", "False")], "evidence"),
        ([condition("Odd", "False"), condition("Odd", "True")], "evidence"),
        ([condition("InstallSucceeded", "False")], "differs"),
        ([condition("Odd", "Unknown"), condition("Odd", "False")], "differs"),
        ([condition("Odd", status) for status in ("True", "False", "True")], "differs"),
        ([{"upgrading": True}, {"upgrading": False}], "evidence"),
        ([{"upgrading": True}], "differs"),
        ([{"healthy": False}], "differs"),
        ([{"failed": ["a"]}, {"failed": []}], "evidence"),
        ([{"errors": 3}], "differs"),
        ([{"retries": 3}], "convention"),
        ([{"retries": "too many"}], "differs"),
        ([{"maxRetries": 3}], "differs"),
        ([{"lastScaleTime": "2030-01-01T12:00:00Z"}], "differs"),
    ],
)
def test_what_a_status_may_keep_of_trouble(statuses, right):
    assert verdict(reporting(*map(dict, statuses)), reporting({}, run=Run())) == right


def test_trouble_that_the_target_only_tried_to_report_is_evidence_too():
    run = Run().fail().ask("patch", WIDGETS, "one", status=500, body={"status": {"stuck": True}})
    assert verdict(reporting({"stuck": False}, run=run), reporting({}, run=Run())) == "evidence"


def test_what_is_first_said_after_the_retry_has_succeeded_is_no_trouble():
    def ours(*before):
        run = reporting(*before).ask("create", "secrets", "one-login", status=200)
        return reporting(condition("Done", "True"), condition("Done", "False"), run=run)

    assert verdict(ours(), reporting({}, run=Run())) == "differs"
    assert verdict(ours(condition("Done", "True")), reporting({}, run=Run())) == "evidence"


def test_a_state_that_the_baseline_goes_through_is_no_trouble():
    ours = reporting(condition("Odd", "True"), condition("Odd", "False"))
    assert verdict(ours, reporting(condition("Odd", "True"), {}, run=Run())) == "differs"


def test_a_spec_that_was_emptied_is_no_trouble_that_went():
    ours = having("a", Run().fail(), y="b").update("configmaps", "a", data={"x": "a", "y": ""})
    assert failing(ours, having("a")) == ['configmaps/a .data.y is "", not absent']


@pytest.mark.parametrize(("other", "right"), [("True", "convention"), ("False", "differs")])
def test_conditions_may_come_in_any_order(other, right):
    ours = Run().report({"type": "Synced", "status": other}, READY)
    assert verdict(ours, Run().report(READY, {"type": "Synced", "status": "True"})) == right


@pytest.mark.parametrize(
    ("key", "usual", "ours", "right"),
    [
        ("observedGeneration", 1, 3, "same"),
        ("observedGeneration", 1, 2, "differs"),
        ("appliedGeneration", 1, 3, "evidence"),
        ("appliedGeneration", 1, 2, "differs"),
        ("size", 1, 3, "differs"),
    ],
)
def test_a_copy_of_the_generation_follows_it(key, usual, ours, right):
    def run(generation, value):
        return Run().create("sets", "s", meta={"generation": generation}, status={key: value})

    assert verdict(run(3, ours), run(1, usual)) == right


REVISION = "deployment.kubernetes.io/revision"
NOW = "2030-01-01T12:00:00Z"


@pytest.mark.parametrize(
    ("resource", "usual", "ours", "right"),
    [
        ("deployments", {REVISION: "1"}, {REVISION: "3"}, "convention"),
        ("deployments", {REVISION: "2"}, {REVISION: "1"}, "differs"),
        ("deployments", {"checksum": "a"}, {"checksum": "b"}, "differs"),
        (
            "deployments",
            {"a": ""},
            {"a": "", "kubectl.kubernetes.io/restartedAt": NOW},
            "convention",
        ),
        ("deployments", {"a": ""}, {"a": "", "stuckSince": NOW}, "differs"),
        ("persistentvolumeclaims", {"storage": "1Gi"}, {"storage": "2Gi"}, "differs"),
    ],
)
@pytest.mark.parametrize("inject", ["revert", "upgrade", "crash"])
def test_what_an_undone_change_or_an_upgrade_may_leave(resource, usual, ours, right, inject):
    def run(notes):
        return Run().create(resource, "a", meta={"annotations": notes})

    assert verdict(hit(run(ours), inject), run(usual)) == (
        "differs" if inject == "crash" else right
    )


@pytest.mark.parametrize(
    ("resource", "names", "right"),
    [
        ("controllerrevisions", "ab", "convention"),
        ("controllerrevisions", "", "differs"),
        ("services", "ab", "differs"),
        ("persistentvolumeclaims", "ab", "differs"),
        ("jobs", "", "differs"),
    ],
)
def test_the_objects_that_an_undone_change_may_leave(resource, names, right):
    def run(names):
        made = Run().create("revisions", "r")
        for name in names:
            made.create(resource, name)
        return made

    assert verdict(hit(run(names), "revert"), run("a")) == right


@pytest.mark.parametrize(
    ("usual", "ours", "right"),
    [
        ({"holderIdentity": "a"}, {"holderIdentity": "b", "leaseTransitions": 2}, "convention"),
        ({"holderIdentity": ""}, {"holderIdentity": "a"}, "differs"),
        (None, {"holderIdentity": "a"}, "differs"),
    ],
)
def test_a_lock_may_have_another_holder_but_may_not_be_left_behind(usual, ours, right):
    def run(spec):
        return Run().create(LEASES, "x", spec=spec).ask("update", LEASES, "x") if spec else Run()

    assert verdict(run(ours), run(usual)) == right


def test_each_convention_allows_something_known_and_names_its_source():
    for convention in excuses.conventions():
        assert convention.allows in excuses._ALLOWED
        assert convention.source


def test_a_declaration_is_recorded_with_its_reason_and_covers_nothing_else():
    ours = having("2", y="2").create("parts.a.test", "b")
    said = found(ours, having("1", y="1"), ignore=("parts", "configmaps.data.x"))
    assert [
        (str(difference), difference.excuse and difference.excuse[:3]) for difference in said
    ] == [
        ("configmaps/a .data.x is 2, not 1", ("declaration", "It may.", "configmaps.data.x")),
        ("configmaps/a .data.y is 2, not 1", None),
        ("parts/*: b; the baseline has 0", ("declaration", "It may.", "parts")),
    ]


def test_how_differences_are_spelt_for_known_bugs():
    def run(finalizers, *names):
        made = Run().create("zones", "z", meta={"finalizers": finalizers})
        for name in names:
            made.create("pods", name)
        return made

    assert failing(run(["a", "b"], "q"), run(["a"], "p")) == [
        "pods/*: q; the baseline has 0",
        "pods/p: none; the baseline has 1",
        "zones/z .metadata.finalizers[b] is present, not absent",
    ]


def test_an_object_of_the_set_up_that_a_baseline_deletes_is_not_taken_as_unchanged():
    def run(deletes):
        began = Run().store("pods", obj("p"), "EXISTING")
        return began.delete("pods", "p") if deletes else began

    assert failing(run(False), run(True)) == ["pods/*: p; the baseline has 0"]


def test_what_a_service_held_before_the_trial_is_not_compared():
    def holding(size):
        return Run().store(f"db{r.IN_SERVICE}", obj("a", size=size), "EXISTING")

    assert verdict(holding("a"), holding("b")) == "same"


def counting(numbers, text="{} of 7", idle=0.1):
    run = having(text.format(0)).ready()
    for number in numbers:
        run.update("configmaps", "a", data={"x": text.format(number)})
    return run.end(idle)


@pytest.mark.parametrize(
    ("ours", "usual", "expected"),
    [
        (counting(range(1, 9)), counting(range(1, 5)), "evidence"),
        (counting(range(1, 9), idle=30), counting(range(1, 5)), "differs"),
        (counting(range(1, 9), "{} of 6"), counting(range(1, 5)), "differs"),
        (counting(range(1, 9)), counting(range(1, 5), idle=2), "differs"),
    ],
    ids=["both count on", "it has stopped", "another number too", "the baselines come to rest"],
)
def test_a_number_that_keeps_counting(ours, usual, expected):
    assert verdict(ours, usual, usual) == expected


def test_a_count_that_varies_widely_excuses_no_number_beside_it():
    usual = counting(range(1, 30)), counting(range(1, 60))
    assert verdict(counting(range(1, 45), "{} of 0"), *usual) == "differs"


@pytest.mark.parametrize(("middle", "expected"), [("3", "evidence"), ("9", "differs")])
def test_a_long_text_is_judged_by_the_place_that_differs(middle, expected):
    runs = (having(f"{'a line ' * 9000}{n}{' and more' * 9000}") for n in (middle, 2, 4))
    assert verdict(*runs) == expected
