"""Charts on a real API server. Most of these tests look at one upgrade and its baselines."""

from types import SimpleNamespace

import charts
import pytest
import yaml

from reconverge.clusters.choice import ClusterChoice
from reconverge.clusters.kubeconfig_cluster import LABEL
from reconverge.history import records as r
from reconverge.reports import gaps
from reconverge.trial.runner import Runner

import support

pytestmark = pytest.mark.xdist_group("charts")
needs_a_node = pytest.mark.skipif(not support.CAN_RUN_A_NODE, reason="needs root")

PASSWORD = "only-in-a-hooks-secret"
FACTS = charts.settings(
    "facts",
    version="{{ .Capabilities.KubeVersion.Version }}",
    removed="{{ .Capabilities.APIVersions.Has `policy/v1beta1` }}",
    kind="{{ .Capabilities.APIVersions.Has `policy/v1/PodDisruptionBudget` }}",
    of_setup="{{ .Capabilities.APIVersions.Has `setup.test/v1` }}",
    of_manifests="{{ .Capabilities.APIVersions.Has `manifests.test/v1` }}",
    of_crds="{{ .Capabilities.APIVersions.Has `example.test/v1/Widget` }}",
    of_templates="{{ .Capabilities.APIVersions.Has `templates.test/v1` }}",
    found="{{ dig `data` `a` `` (lookup `v1` `ConfigMap` .Release.Namespace `given`) }}",
    release="{{ .Release.IsInstall }} {{ .Release.IsUpgrade }} {{ .Release.Revision }}",
    filled="{namespace} {{ .Values.home }}",
)
ONCE = {"hook-delete-policy": "hook-succeeded"}
HOOKS = [
    charts.thing(
        "Secret",
        "second",
        {"hook": "pre-install", "hook-weight": "10"} | ONCE,
        stringData={"key": PASSWORD},
    ),
    charts.settings("first", {"hook": "pre-install", "hook-weight": "9"} | ONCE),
    charts.settings("each-time", {"hook": "post-install,post-upgrade"}),
    charts.settings("after-install", {"hook": "post-install", "hook-weight": "-1"}),
    charts.settings("before-upgrade", {"hook": "pre-upgrade"}),
    charts.settings("never", {"hook": "test,pre-delete"}),
    charts.job("check", {"hook": "post-install,post-upgrade"}),
]
BOTH = {
    "templates/facts.yaml": FACTS,
    "templates/hooks.yaml": "".join(HOOKS),
    "templates/crd.yaml": charts.crd("Bolt", "templates.test"),
    "templates/skipped.yaml": charts.thing("Certificate", "serving", api="cert-manager.io/v1"),
}
DROPPED = charts.settings("dropped") + charts.settings("kept", {"resource-policy": "keep"})
OLD = BOTH | {
    "templates/dropped.yaml": DROPPED,
    "templates/old.yaml": charts.crd("Peg", "old.test"),
}
NEW = BOTH | {
    "crds/widgets.yaml": charts.CRD.replace(
        "size:", "colour: {type: string}\n" + " " * 16 + "size:"
    )
}
GIVEN = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "given"}, "data": {"a": "b"}}


@pytest.fixture(scope="module")
def upgrade(runner, tmp_path_factory):
    folder = tmp_path_factory.mktemp("charts")
    (folder / "nuts.yaml").write_text(charts.crd("Nut", "setup.test"))
    (folder / "pins.yaml").write_text(charts.crd("Pin", "manifests.test"))
    target = charts.upgraded(
        folder,
        OLD,
        NEW,
        helm={"values": {"home": "{namespace}"}},
        run={"manifests": "pins.yaml", "skip": ["Certificate"]},
        setup=[{"apply": "nuts.yaml"}, {"apply": GIVEN}],
    )
    case, changes = support.case(target, "upgrade"), []
    cluster = runner.cluster_for(case).cluster
    with cluster.observer.listening(lambda change, _: changes.append(change)):
        result = runner.run(case)
    history = support.saved(runner, result)
    # Each resource has a watch of its own, so only versions give their order.
    changes.sort(key=lambda change: int(change.version))
    own = [change for change in changes if change.identity[1] == history.header.namespace]
    return SimpleNamespace(
        result=result,
        history=history,
        every=changes,
        own=own,
        version=cluster.client.call("GET", "/version")["gitVersion"],
    )


def facts(changes):
    written = (c for c in changes if c.identity[2] == "facts" and c.event != "DELETED")
    return [change.object["data"] for change in written]


def events(changes, names):
    return [f"{c.event} {c.identity[2]}" for c in changes if c.identity[2] in names.split()]


def test_the_upgrade_passes(upgrade):
    assert upgrade.result.verdict == "passed", upgrade.result.message


def test_a_chart_sees_the_clusters_release_and_apis(upgrade):
    seen = facts(upgrade.own)[0]
    assert (seen["version"], seen["removed"], seen["kind"]) == (upgrade.version, "false", "true")


def test_a_chart_sees_the_crds_that_came_before_it(upgrade):
    seen = facts(upgrade.own)[0]
    assert [seen[key] for key in ("of_setup", "of_manifests", "of_crds")] == ["true"] * 3


def test_no_install_sees_the_crds_that_an_earlier_trial_left(upgrade):
    installs = [seen for seen in facts(upgrade.every) if seen["release"].startswith("true")]
    assert len(installs) >= 3
    assert {seen["of_templates"] for seen in installs} == {"false"}


def test_lookup_and_placeholders_work(upgrade):
    seen, namespace = facts(upgrade.own)[0], upgrade.history.header.namespace
    assert (seen["found"], seen["filled"]) == ("b", f"{namespace} {namespace}")


def test_a_chart_knows_an_install_from_an_upgrade(upgrade):
    assert [seen["release"] for seen in facts(upgrade.own)] == ["true false 1", "false true 2"]


def test_hooks_go_by_weight_and_are_deleted_by_their_policy(upgrade):
    assert events(upgrade.own, "first second facts after-install each-time never")[:7] == [
        *("ADDED first", "ADDED second", "DELETED second", "DELETED first"),
        *("ADDED facts", "ADDED after-install", "ADDED each-time"),
    ]


def test_an_upgrade_runs_its_own_hooks(upgrade):
    recorded = [change for change in upgrade.history.of(r.Change) if change.event != "EXISTING"]
    assert events(recorded, "first before-upgrade facts after-install each-time never") == [
        *("ADDED before-upgrade", "MODIFIED facts", "DELETED each-time", "ADDED each-time"),
    ]


def test_an_upgrade_leaves_the_crds_folder_alone(upgrade):
    crds = [c for c in upgrade.every if c.identity[2] == "widgets.example.test"]
    assert "colour" in str(crds[0].object["spec"])
    assert "colour" not in str(crds[-1].object["spec"])


def test_an_upgrade_removes_what_the_chart_no_longer_has(upgrade):
    deleted = [change for change in upgrade.history.of(r.Change) if change.event == "DELETED"]
    gone = sorted(events(deleted, "dropped kept pegs.old.test"))
    assert gone == ["DELETED dropped", "DELETED pegs.old.test"]


def test_a_hook_that_cannot_run_is_named(upgrade):
    assert not events(upgrade.own, "check")
    assert upgrade.result.hooks_not_run == [
        f"the {event} hook Job check was not run: the cluster has no node"
        for event in ("post-install", "post-upgrade")
    ]
    said = list(gaps.of(SimpleNamespace(results=[upgrade.result], dropped=[])))
    assert f"widgets: {upgrade.result.hooks_not_run[0]}" in said


def test_no_saved_file_holds_a_secrets_value(runner, upgrade):
    files = [path for path in (runner.folder / upgrade.result.folder).rglob("*") if path.is_file()]
    assert files
    assert not [path for path in files if PASSWORD.encode() in path.read_bytes()]


@pytest.mark.slow
def test_an_upgrade_whose_own_hook_cannot_run_is_inconclusive(runner, tmp_path):
    new = {"templates/hook.yaml": charts.job("migrate", {"hook": "pre-upgrade"})}
    target = charts.upgraded(tmp_path, {}, new, cluster={"node": "simulated"})
    result = runner.run(support.case(target, "upgrade"))
    assert result.verdict == "inconclusive"
    assert "the pre-upgrade hook Job migrate cannot run" in result.message
    assert "a simulated node runs no container" in result.message


@pytest.mark.slow
@needs_a_node
def test_on_a_node_a_hook_runs_to_its_end_unless_its_image_cannot_be_had(runner, tmp_path):
    works = {"image": "{registry}/echo:1", "args": ["once"]}
    hooks = [
        charts.job("prepare", {"hook": "pre-install,pre-upgrade"} | ONCE, **works),
        charts.job("check", {"hook": "post-upgrade"}, **works),
        charts.job("absent", {"hook": "post-install"}),
    ]
    old = {"templates/hooks.yaml": "".join(hooks)}
    target = charts.upgraded(
        tmp_path,
        old,
        old | {"templates/new.yaml": charts.settings("new")},
        programs=["./controller", "./echo"],
        cluster={"node": True},
        images={"echo:1": {"programs": ["echo"]}},
    )
    result = runner.run(support.case(target, "upgrade"))
    assert result.verdict == "passed", result.message
    (said,) = result.hooks_not_run
    assert "Job absent was not run: the image absent.invalid/migrate:1 cannot be pulled" in said
    changes = sorted(support.saved(runner, result).of(r.Change), key=lambda c: int(c.version))
    assert events(changes, "prepare new")[-2:] == ["DELETED prepare", "ADDED new"]
    last = {c.identity[2]: c.object["status"] for c in changes if c.plural == "jobs"}
    assert {name: status["succeeded"] for name, status in last.items()} == {
        "prepare": 1,
        "check": 1,
    }


@pytest.mark.slow
@needs_a_node
def test_a_hook_that_fails_stops_the_trial_and_shows_its_log(runner, tmp_path):
    fails = {"image": "{registry}/widgets:1", "env": [{"name": "DEFECT", "value": "exits"}]}
    hook = charts.job("prepare", {"hook": "pre-install"}, **fails)
    charts.write(tmp_path / "chart", {"templates/hook.yaml": hook})
    images = {"widgets:1": {"programs": ["widgets"]}}
    target = support.widgets(tmp_path, setup=[], run={"helm": "chart"}, images=images)
    result = runner.run(support.case(target))
    assert result.verdict == "inconclusive"
    assert "the pre-install hook Job prepare failed" in result.message
    assert "Its log ends" in result.message


@pytest.mark.slow
def test_a_last_hook_waits_for_the_targets_own_webhook(runner, tmp_path):
    """The webhook's configuration comes from the set-up, so it is applied before the chart is."""
    target = support.hooked(tmp_path)
    spec = yaml.safe_load((target / "target.yaml").read_text())
    crd, listed = yaml.safe_load_all((target / "manifests.yaml").read_text())
    early = [obj for obj in listed["items"] if obj["kind"] == "MutatingWebhookConfiguration"]
    rest = [obj for obj in listed["items"] if obj not in early]
    hook = charts.thing("Widget", "default", {"hook": "post-install"}, "example.test/v1", spec={})
    files = {"templates/operator.yaml": yaml.safe_dump_all(rest), "templates/hook.yaml": hook}
    charts.write(tmp_path / "chart", files | {"crds/widgets.yaml": yaml.safe_dump(crd)})
    webhook = spec["run"]["components"]["webhook"]
    webhook |= {"manifests": [], "helm": "chart"}
    (target / "target.yaml").write_text(yaml.safe_dump(spec | {"setup": [{"apply": early[0]}]}))
    result = runner.run(support.case(target))
    assert result.verdict == "passed", result.message
    changes = support.saved(runner, result).of(r.Change)
    made = next(
        change.object
        for change in changes
        if change.identity[2] == "default" and change.plural == "widgets"
    )
    assert made["metadata"]["labels"]["colour"] == "green"


@pytest.mark.slow
def test_on_a_users_cluster_all_that_a_chart_makes_is_labelled_and_removed(tmp_path):
    fixed = {"namespace": "fixed"}
    steps = [{"apply": "widget.yaml"}, {"wait": "widgets/one", "for": "condition=Ready"}]
    workloads = {"create": [step | fixed for step in steps]}
    run = {"skip": ["Certificate"]}
    target = charts.upgraded(tmp_path / "target", OLD, NEW, fixed, run, workloads=workloads)
    case, added = support.case(target, "upgrade"), []
    with Runner(tmp_path / "host", ClusterChoice("embedded")) as host:
        cluster = host.cluster_for(case).cluster
        choice = ClusterChoice(f"kubeconfig:{cluster.outside_kubeconfig}")
        with (
            cluster.observer.listening(lambda change, _: added.append(change)),
            Runner(tmp_path / "run", choice) as borrower,
        ):
            result = borrower.run(case)
        assert result.verdict == "passed", result.message
        assert facts(added)[-1]["release"] == "false true 2"
        names = {"facts", "first", "second", "kept", "each-time", "widgets.example.test", "fixed"}
        made = [change for change in added if change.identity[2] in names]
        assert {change.identity[2] for change in made} == names
        assert all(LABEL in change.object["metadata"]["labels"] for change in made)
        assert not [change for change in added if "helm.release" in change.identity[2]]
        cluster.observer.wait(
            lambda: (
                not any(
                    cluster.observer.get(c.resource, c.identity[2], c.identity[1]) for c in made
                )
            ),
            "the removal of the chart's objects",
        )


@pytest.mark.slow
def test_a_chart_that_the_cluster_refuses_is_bad_input_and_its_message_hides_secrets(
    runner, tmp_path
):
    found = "(lookup `v1` `Secret` .Release.Namespace `login`).data.key | b64dec"
    charts.write(tmp_path / "chart", {"templates/demand.yaml": f"{{{{ fail ({found}) }}}}"})
    login = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}}
    (tmp_path / "login.yaml").write_text(yaml.safe_dump(login | {"stringData": {"key": PASSWORD}}))
    run = {"command": ["widgets"], "helm": "chart"}
    result = runner.run(
        support.case(support.widgets(tmp_path, setup=[{"apply": "login.yaml"}], run=run))
    )
    assert result.bad_input
    assert "helm refused it: Error: INSTALLATION FAILED: execution error" in result.message
    assert PASSWORD not in result.message
    files = (path for path in runner.folder.rglob("*") if path.is_file())
    assert not [path for path in files if PASSWORD.encode() in path.read_bytes()]
