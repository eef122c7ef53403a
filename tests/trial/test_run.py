"""All four verdicts, from a real process with planted bugs."""

import base64

import pytest

from reconverge.history import records as r
from reconverge.kube.resources import NAMESPACES
from reconverge.reports.results.result import LeftOut
from reconverge.trial import fault_actions
from reconverge.trial.deploy.process import AsProcess

import support

ONE_ERROR = {"inject": "error", "status": 500, "match": {"verb": "create"}, "end": {"count": 1}}
BUG = {"title": "Gives up", "versions": ["sound"], "contracts": ["converges"], "workload": "create"}


def test_a_target_that_gives_up_breaks_converges(runner, tmp_path):
    target = support.widgets(tmp_path, defect="gives-up", timeout="2s")
    result = runner.run(support.case(target, ONE_ERROR))
    assert (result.verdict, result.broken) == ("failed", ["converges"])
    lines = result.message.splitlines()
    # The target may meet the fault before the wait begins. The deadline counts from the later.
    history = support.saved(runner, result)
    _, wait = history.of(r.Step)
    later = "the last fault healed" if history.healed() > wait.t else "step 2 began"
    assert lines[0] == f"converges: widgets/one was not Ready 2 s after {later}."
    labels = [line[:15].strip() for line in lines[1:]]
    assert labels == [
        "last status",
        "first shown",
        "afterwards",
        "last write",
        "to allow it",
        "source",
        "called from",
        "lost",
        "they part",
        "it never did",
        "faults",
        "timeline",
    ]
    assert lines[4].endswith("got 500, and was not tried again")


def test_a_wait_that_runs_out_is_no_pass_without_converges(runner, tmp_path):
    def scenario(trial):
        for contract in ("converges", "same-end-state"):
            trial.waive(contract, reason="To see what is left.")

    target = support.widgets(tmp_path, defect="gives-up", timeout="2s")
    result = runner.run(support.case(target, ONE_ERROR), scenario)
    assert (result.verdict, "a wait ran out" in result.message) == ("inconclusive", True)


def test_a_recorded_bug_is_known(runner, tmp_path):
    bugs = [BUG | {"plan": "write-throttled"}]
    target = support.widgets(tmp_path, defect="gives-up", timeout="2s", bugs=bugs)
    assert runner.run(support.case(target, "write-throttled")).verdict == "known-bug"


def test_a_hot_loop_breaks_quiesces(runner, tmp_path):
    result = runner.run(support.case(support.widgets(tmp_path, defect="restless"), ONE_ERROR))
    assert (result.verdict, result.broken) == ("failed", ["same-end-state", "quiesces"])
    assert "update widgets/one/status" in result.message


def test_a_crash_loop_fails_without_faults_and_leaves_the_rest_inconclusive(runner, tmp_path):
    contracts = [{"name": "quiesces", "window": "1500ms", "reason": "Longer than a restart."}]
    target = support.widgets(tmp_path, defect="crashes", contracts=contracts)
    assert "crash loop" in runner.run(support.case(target)).message
    faulted = runner.run(support.case(target, ONE_ERROR))
    assert faulted.verdict == "inconclusive"
    assert "the baseline failed" in faulted.message


def test_a_pass_without_faults_proves_nothing_if_its_baseline_failed(runner, tmp_path):
    not_the_first_time = "test -e ran && kubectl create configmap late; touch ran"
    steps = [
        {"run": ["sh", "-c", not_the_first_time]},
        {"wait": "configmaps/late", "for": "create", "timeout": "1s"},
    ]
    result = runner.run(support.case(support.widgets(tmp_path, workloads={"create": steps})))
    assert (result.verdict, "the baseline failed" in result.message) == ("inconclusive", True)


def test_a_kill_that_is_never_seen_is_trouble(runner, monkeypatch):
    def scenario(trial):
        monkeypatch.setattr(fault_actions, "_REPORTED", 0.5)
        monkeypatch.setattr(AsProcess, "send", lambda *_: None)
        trial.run()
        trial._running.actions.kill_all()

    result = runner.run(support.case(), scenario)
    assert (result.verdict, "was not seen to end" in result.message) == ("inconclusive", True)


def test_a_plan_that_matches_nothing_is_inconclusive_or_left_out(runner):
    fault = ONE_ERROR | {"match": {"resource": "nothings"}}
    assert runner.run(support.case(what=fault)).verdict == "inconclusive"
    assert isinstance(runner.run(support.case(what=fault, by_name=False)), LeftOut)


def test_a_fault_that_never_fires_is_inconclusive(runner):
    result = runner.run(support.case(), lambda trial: trial.inject("stall", match={"name": "x"}))
    assert result.verdict == "inconclusive"
    assert "never fired" in result.message


def test_an_assert_in_a_scenario_is_a_failure(runner):
    def scenario(trial):
        trial.run()
        assert trial.objects("configmaps/one")[0]["data"] == {"size": "2"}

    result = runner.run(support.case(), scenario)
    assert (result.verdict, result.broken) == ("failed", ["assertion"])


def test_a_target_that_exits_at_once_shows_its_log(runner, tmp_path):
    result = runner.run(support.case(support.widgets(tmp_path, defect="exits")))
    assert result.verdict == "inconclusive"
    assert "cannot start: the planted defect" in result.message


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ({"wait": "gadgets/one", "for": "create"}, "Did you mean 'widgets'?"),
        ({"patch": "widgets/one", "with": {"spec": {"size": "big"}}}, "must be of type integer"),
    ],
)
def test_what_the_cluster_rejects_is_bad_input(runner, tmp_path, step, said):
    target = support.widgets(tmp_path, workloads={"create": [{"apply": "widget.yaml"}, step]})
    result = runner.run(support.case(target))
    assert (result.verdict, result.bad_input) == ("inconclusive", True)
    assert said in result.message


def test_every_kind_of_step(runner, tmp_path):
    steps = [
        {"apply": "widget.yaml"},
        {"patch": "Widget/one", "with": {"spec": {"size": 3}}},
        {"wait": "cm", "selector": "widget=one", "for": "jsonpath={.data.size}=3"},
        {"run": ["kubectl", "label", "widget", "one", "seen={namespace}"]},
        {"wait": "widgets.example.test/one", "for": "jsonpath={.metadata.labels.seen}={namespace}"},
        {"delete": "widgets/one"},
        {"wait": "widgets/one", "for": "delete"},
    ]
    result = runner.run(support.case(support.widgets(tmp_path, workloads={"life": steps})))
    assert result.verdict == "passed", result.message
    assert [end.outcome for end in support.saved(runner, result).of(r.StepEnd)] == ["done"] * 7


def test_a_trial_finds_nothing_of_the_one_before(runner):
    def leave_a_finalizer(trial):
        trial.run()
        trial.patch("widgets/one", {"metadata": {"finalizers": ["example.test/stuck"]}})
        namespaces.append(trial.namespace)

    def look(trial):
        assert not trial.objects("widgets", namespace=namespaces[0])
        assert not trial.objects(f"clusterrolebindings/{namespaces[0]}")

    namespaces = []
    assert [runner.run(support.case(), s).verdict for s in (leave_a_finalizer, look)] == [
        "passed"
    ] * 2


def test_what_a_set_up_made_serves_again_only_as_it_was_made(runner, tmp_path):
    def role(name):
        kind = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole"}
        return {"apply": kind | {"metadata": {"name": name, "namespace": "has-none"}}}

    def uids(folder, change_them=False):
        def scenario(trial):
            for name in ("untouched", "touched"):
                for role in trial.objects(f"clusterroles/{name}"):
                    assert "labels" not in role["metadata"]
                    found[name] = role["metadata"]["uid"]
            if change_them:
                trial.patch("clusterroles/touched", {"metadata": {"labels": {"a": "b"}}})

        found = {}
        result = runner.run(support.case(folder), scenario)
        assert result.verdict == "passed", result.message
        return found

    setup = [{"apply": "crd.yaml"}, role("untouched"), role("touched")]
    contracts = [{"name": "same-end-state", "drop": True, "reason": "The test changes a role."}]
    target = support.widgets(tmp_path, setup=setup, contracts=contracts)
    first, second = uids(target, change_them=True), uids(target)
    assert first["untouched"] == second["untouched"]
    assert first["touched"] != second["touched"]
    assert uids(support.WIDGETS) == {}


def test_no_secret_and_no_token_is_saved(runner, tmp_path):
    value = "correct-horse-battery"
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "s"},
        "stringData": {"k": value},
    }
    steps = [{"apply": secret}, {"run": ["kubectl", "get", "secret", "s", "-oyaml"]}]
    target = support.widgets(tmp_path, defect="leaks", workloads={"keep": steps})
    folder = runner.folder / runner.run(support.case(target)).folder
    everything = "".join(path.read_text() for path in folder.iterdir())
    assert "my token is redacted:" in everything
    assert "k: redacted:" in everything
    assert value not in everything
    assert base64.b64encode(value.encode()).decode() not in everything


def test_the_probe_changes_a_child_even_if_it_has_its_owners_annotations(runner):
    history = support.saved(runner, runner.run(support.case()))
    metas = (change.object["metadata"] for change in history.afterwards(r.Change))
    values = {meta.get("annotations", {}).get("reconverge/probe") for meta in metas} - {None}
    assert (
        len(values) == sum(probe.action == "annotate" for probe in history.afterwards(r.Probe)) == 2
    )


def test_namespaces_named_after_the_trials_go_with_it_and_leave_the_cluster_fit(runner):
    with runner.trial(support.case()) as (_, running):
        objects, cluster = running.objects, running.cluster
        gone, left = (f"{objects.namespace}-{suffix}" for suffix in "ab")
        for name in (gone, left):
            objects.apply([{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}])
        objects.delete(f"namespaces/{gone}", "")
    assert cluster.is_reusable
    assert not cluster.client.get(NAMESPACES.path(name=left))


def starting_with(folder, command):
    return support.widgets(folder, run={"command": ["sh", "-c", f"{command}; exec widgets"]})


def test_what_the_target_did_to_a_system_namespace_is_undone(runner, tmp_path):
    target = starting_with(tmp_path, "kubectl annotate namespace kube-public handled=yes")
    with runner.trial(support.case(target)) as (_, running):
        cluster, path = running.cluster, NAMESPACES.path(name="kube-public")
        assert cluster.client.get(path)["metadata"]["annotations"] == {"handled": "yes"}
    assert "annotations" not in cluster.client.get(path)["metadata"]
    assert cluster.is_reusable


@pytest.mark.slow
def test_a_cluster_is_given_up_once_the_target_has_deleted_one_of_its_objects(runner, tmp_path):
    target = starting_with(tmp_path, "kubectl delete clusterrole system:heapster")
    with runner.trial(support.case(target)) as (_, running):
        cluster = running.cluster
    assert not cluster.is_reusable


@pytest.mark.slow
@pytest.mark.parametrize(
    ("made", "is_kept"), [("configmap mine", True), ("namespace of-a-command", False)]
)
def test_a_cluster_is_given_up_if_a_command_left_something_in_it(runner, tmp_path, made, is_kept):
    steps = [
        {"run": ["kubectl", "create", *made.split()]},
        {"apply": "widget.yaml"},
        {"settle": "1s"},
    ]
    case = support.case(support.widgets(tmp_path, workloads={"create": steps}))
    cluster = runner.cluster_for(case).cluster
    result = runner.run(case)
    assert (result.verdict, cluster.is_reusable) == ("passed", is_kept), result.message
