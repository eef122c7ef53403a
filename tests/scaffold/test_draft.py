"""`reconverge init` on small projects, each with one trait that real operators have."""

import copy
import json
import shutil

import pytest

from reconverge import cli
from reconverge.targets import release
from reconverge.targets import target as targets

import support
from projects import (
    GO,
    GROUP,
    HOOKED,
    MAIN,
    MANAGER,
    SIZED,
    Draft,
    chart,
    crd,
    deployment,
    kubebuilder,
    rbac,
    thing,
    widget,
    write,
)

pytestmark = pytest.mark.programs


def test_a_kubebuilder_project_gets_an_objects_whole_life(tmp_path):
    draft = Draft(tmp_path, kubebuilder())
    assert (draft.spec.build[-1], draft.spec.run.command) == ("./cmd", ("manager",))
    assert [step.describe().split()[0] for step in draft.steps] == [
        *("apply", "settle", "patch", "settle", "delete", "wait", "settle", "apply", "settle")
    ]
    assert draft.steps[2].changes == {"spec": {"size": 2}}


def test_other_operators_that_webhooks_need_are_stood_in_for(tmp_path):
    run = Draft(tmp_path, kubebuilder() | {"config/default/all.yaml": HOOKED}).spec.run
    assert (run.skip, run.certificate) == (("Certificate",), ("serving",))


@pytest.mark.parametrize("marks", [{}, {"PROJECT": ""}])
def test_the_checkout_is_built_and_runs_under_its_chart(tmp_path, marks):
    draft = Draft(tmp_path, GO | marks | chart("chart", crd(), deployment()))
    assert (draft.spec.build[-1], draft.spec.run.image) == ("./cmd", "")
    assert draft.spec.run.helm[0].chart == "chart"
    assert "GUESS: no sample was found" in draft.text


def test_a_published_image_is_not_run_in_silence(tmp_path):
    assert "tests no edit of yours" in Draft(tmp_path, chart("chart", crd(), deployment())).text


def test_a_makefile_that_may_push_is_not_run(tmp_path):
    files = kubebuilder() | {"Dockerfile": "FROM scratch", "Makefile": "docker-build:\n\tpush"}
    spec = Draft(tmp_path, {k: v for k, v in files.items() if k not in GO}).spec
    assert spec.build == ("docker", "build", "--tag", spec.run.image, ".")


@pytest.mark.parametrize(
    ("package", "more"),
    [
        ("cmd/zebra", {"Dockerfile": "RUN go build -o /manager \\\n  cmd/zebra/main.go"}),
        ("cmd/operator", {}),
        ("cmd/zebra", {"cmd/zebra/main.go": f"{MAIN}var m = ctrl.NewManager()"}),
    ],
)
def test_the_controller_is_told_from_other_programs(tmp_path, package, more):
    mains = {
        f"{folder}/main.go": MAIN for folder in ("cmd/a", "cmd/widgetctl", "hack/manager", package)
    }
    files = {k: v for k, v in kubebuilder().items() if k != "cmd/main.go"}
    assert Draft(tmp_path, files | mains | more).spec.build[-1] == f"./{package}"


@pytest.mark.parametrize(
    "command", [["/manager", "run"], ["/tini", "-g", "--", "/manager", "run"]], ids=["own", "tini"]
)
def test_flags_in_the_containers_command_are_kept(tmp_path, command):
    container = MANAGER | {"command": command, "args": ["--port=1"]}
    (deployed,) = Draft(tmp_path, kubebuilder(deployment("w", container))).deployed
    assert deployed.arguments == ["run", "--port=1"]


def test_a_sidecar_that_comes_first_is_passed_over(tmp_path):
    proxy = {"name": "kube-rbac-proxy", "image": "proxy:1", "args": ["--listen"]}
    (deployed,) = Draft(tmp_path, kubebuilder(deployment("w", proxy, MANAGER))).deployed
    assert deployed.container == MANAGER


def test_of_several_workloads_those_with_the_controllers_image_are_run(tmp_path):
    other = deployment("dashboard", {"name": "web", "image": "dashboard:1"})
    draft = Draft(tmp_path, kubebuilder(other, deployment("webhook"), deployment("widgets")))
    assert [deployment.name for deployment in draft.deployed] == ["widgets", "webhook"]
    assert "that it works without dashboard" in draft.text


def test_crds_come_from_a_chart_of_their_own(tmp_path):
    files = chart("charts/crds", crd()) | chart("charts/operator", deployment())
    assert Draft(tmp_path, files).deployed[0].others == [crd()]


def test_alternative_installs_are_not_added_up(tmp_path):
    whole, settings = [crd(), deployment()], [thing("v1", "ConfigMap", "settings")]
    files = {"deploy/a.yaml": whole, "deploy/b.yaml": whole, "deploy/settings.yaml": settings}
    assert Draft(tmp_path, files).spec.run.manifests == ("deploy/a.yaml", "deploy/settings.yaml")


def test_only_the_hooks_of_an_install_are_installed(tmp_path):
    jobs = []
    for hook in ("post-install, post-upgrade", "pre-delete", "pre-upgrade", "test", "pre-install"):
        jobs.append(thing("batch/v1", "Job", hook.partition(",")[0]))
        jobs[-1]["metadata"]["annotations"] = {"helm.sh/hook": hook}
    (deployed,) = Draft(tmp_path, chart("chart", crd(), deployment(), *jobs)).deployed
    names = [obj["metadata"]["name"] for obj in deployed.others]
    assert sorted(names) == ["post-install", "pre-install", f"widgets.{GROUP}"]


def test_projects_in_subfolders_are_named(tmp_path, capsys):
    write(tmp_path, {f"{d}/{name}": text for d in "ab" for name, text in kubebuilder().items()})
    assert cli.main(["init", "--no-run", str(tmp_path)]) == 2
    assert capsys.readouterr().err.count("reconverge init ") == 2


@pytest.mark.parametrize(
    "worse",
    [
        widget() | {"spec": None},
        widget(size=0),
        widget(size=1, colour="red"),
    ],
    ids=["empty", "out of range", "unknown field"],
)
def test_the_sample_is_one_that_fits_the_schema(tmp_path, worse):
    files = kubebuilder(crds=[crd(spec=SIZED)], sample=[worse])
    assert Draft(tmp_path / "without", files).steps[0].apply["spec"] == {"size": 1}
    files["docs/start/widget.yaml"] = [widget()]
    assert Draft(tmp_path / "with", files).applied == ["docs/start/widget.yaml"]


@pytest.mark.parametrize("needy", [{"nodeSelector": {}}, {"secretRef": {"name": "gone"}}])
def test_the_sample_is_one_that_needs_least(tmp_path, needy):
    plain = widget(note="a longer sample, which asks for nothing at all")
    files = kubebuilder(sample=[widget(**needy)]) | {"examples/plain.yaml": [plain]}
    assert Draft(tmp_path, files).applied == ["examples/plain.yaml"]


def test_what_a_sample_names_is_applied_first(tmp_path):
    sample = widget(shelfRef={"name": "small"}, secretRef={"name": "paint"})
    files = kubebuilder(crds=[crd("Shelf"), crd()], sample=[sample]) | {
        "examples/shelves.yaml": [widget("large", "Shelf"), widget("small", "Shelf")],
        "examples/paint.yaml": [thing("v1", "Secret", "paint")],
    }
    draft = Draft(tmp_path, files)
    assert list(draft.spec.workloads) == ["widget"]
    assert draft.applied == [
        "examples/paint.yaml",
        "examples/shelves.yaml",
        "config/samples/widget.yaml",
    ]
    assert draft.steps[1].only == ("Shelf/small",)


def test_the_main_kind_is_tested_and_the_others_are_ready_to_be(tmp_path):
    files = kubebuilder(crds=[crd("Backup"), crd()], sample=[widget(), widget("two")])
    files["examples/widget.yaml"] = [widget()]
    draft = Draft(tmp_path, files | {"examples/backup.yaml": [widget(kind="Backup")]})
    assert list(draft.spec.workloads) == ["widget"]
    head, _, rest = draft.text.partition("off their lines.\n")
    (tmp_path / "target.yaml").write_text(
        f"{head}\n{rest.replace('  # ', '  ').replace('GUESS', '#')}"
    )
    assert list(targets.load(tmp_path).spec.workloads) == ["widget", "backup"]


def test_a_kind_that_nothing_installs_is_left_in_the_samples_file(tmp_path):
    sample = [widget(), thing("monitoring.test/v1", "Monitor", "one")]
    assert Draft(tmp_path, kubebuilder(sample=sample)).steps[0].only == ("Widget",)


def test_a_sample_goes_where_the_operator_watches(tmp_path):
    files = kubebuilder(sample=[widget(namespace="playroom")])
    assert Draft(tmp_path / "all", files).steps[0].namespace == "{namespace}"
    files["config/default/all.yaml"] = [crd(), *rbac(scope="Role"), deployment()]
    steps = Draft(tmp_path / "own", files).steps
    assert {step.namespace for step in steps if hasattr(step, "namespace")} == {"system"}


@pytest.mark.parametrize(
    ("keys", "awaited"),
    [
        ({}, set()),
        ({"column": '.status.conditions[?(@.type=="Available")].status'}, {"condition=Available"}),
        (
            {"status": {"properties": {"phase": {"enum": ["Pending", "Running"]}}}},
            {"jsonpath={.status.phase}=Running"},
        ),
    ],
)
def test_a_state_is_awaited_only_if_the_crd_shows_it(tmp_path, keys, awaited):
    files = kubebuilder(crds=[crd(**keys), crd("Palette", status=None)])
    files |= {"examples/p.yaml": [widget(kind="Palette")], "cmd/ready.go": 'condition = "Ready"'}
    draft = Draft(tmp_path, files)
    assert (list(draft.spec.workloads), draft.awaited) == (["widget"], awaited)


def test_a_count_that_may_not_change_is_left_alone(tmp_path):
    fixed = copy.deepcopy(SIZED)
    fixed["properties"]["size"]["x-kubernetes-validations"] = [{"rule": "self == oldSelf"}]
    assert "spec" not in Draft(tmp_path, kubebuilder(crds=[crd(spec=fixed)])).steps[2].changes


def test_the_projects_own_braces_are_kept(tmp_path):
    settings = thing("v1", "ConfigMap", "s", data={"url": "{namespace}:{port}", "v": "{go:v}"})
    assert settings in Draft(tmp_path, kubebuilder(deployment(), settings)).deployed[0].others


@pytest.mark.parametrize(("resource", "node"), [("secrets", False), ("deployments", "simulated")])
def test_an_operator_that_makes_pods_gets_a_simulated_node(tmp_path, resource, node):
    files = GO | {"deploy/all.yml": [*rbac(resource), deployment()], "crds/crd.yaml": [crd()]}
    spec = Draft(tmp_path, files).spec
    assert (spec.run.manifests, spec.cluster.node) == (("crds/crd.yaml", "deploy/all.yml"), node)


def test_a_kopf_file(tmp_path):
    code = "import os\nimport yaml\nimport kopf\nimport util\n@kopf.on.create('widgets')\n"
    draft = Draft(tmp_path, {"op.py": code, "util.py": "", "all.yaml": [crd(), widget()]})
    assert draft.spec.versions["dev"].pypi == ("kopf", "pyyaml")
    assert draft.spec.run.command[-1] == "op.py"
    assert draft.spec.setup[0].only == ("CustomResourceDefinition",)
    assert (draft.steps[0].only, draft.steps[1].timeout) == (("Widget",), 90)


def test_it_overwrites_nothing(tmp_path, capsys):
    shutil.copytree(support.WIDGETS, tmp_path, dirs_exist_ok=True)
    assert cli.main(["init", "--no-run", str(tmp_path)]) == 2
    assert "is there already" in capsys.readouterr().err
    assert (tmp_path / "target.yaml").read_text() == (support.WIDGETS / "target.yaml").read_text()


def test_an_empty_folder_is_told_what_is_looked_for(tmp_path, capsys):
    assert cli.main(["init", "--no-run", str(tmp_path)]) == 2
    assert "holds no program in Go, Python, Java or Rust" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_count_in_a_list_is_raised_within_its_limit(tmp_path):
    groups = [{"name": "full", "replicas": 1, "maxReplicas": 2}, {"name": "other"}]
    draft = Draft(tmp_path / "room", kubebuilder(sample=[widget(groups=groups)]))
    assert draft.steps[2].changes == {"spec": {"groups": [groups[0] | {"replicas": 2}, groups[1]]}}
    groups[0]["maxReplicas"] = 1
    assert (
        "spec"
        not in Draft(tmp_path / "full", kubebuilder(sample=[widget(groups=groups)]))
        .steps[2]
        .changes
    )


def test_a_kind_whose_samples_are_named_default_is_applied_first(tmp_path):
    files = kubebuilder(crds=[crd("Bus"), crd()]) | {
        "examples/bus.yaml": [widget("default", "Bus")]
    }
    assert Draft(tmp_path, files).applied == ["examples/bus.yaml", "config/samples/widget.yaml"]


def test_a_sample_stays_in_a_namespace_that_the_install_makes(tmp_path):
    files = kubebuilder(
        deployment(), thing("v1", "Namespace", "system"), sample=[widget(namespace="system")]
    )
    assert {s.namespace for s in Draft(tmp_path, files).steps if hasattr(s, "namespace")} == {
        "system"
    }


@pytest.mark.parametrize(("condition", "code"), [(", condition: the-db.enabled", 0), ("", 2)])
def test_a_subchart_that_was_never_fetched_is_switched_off_if_it_can_be(
    tmp_path, capsys, condition, code
):
    files = GO | chart("chart", crd(), deployment())
    needs = f"dependencies: [{{name: db, version: 1.0.0{condition}}}]"
    files["chart/Chart.yaml"] = files["chart/Chart.yaml"].replace("}", f", {needs}}}")
    files["chart/values.yaml"] = json.dumps({"the-db": {"enabled": True}})
    write(tmp_path, files)
    assert cli.main(["init", "--no-run", str(tmp_path)]) == code
    assert ("helm dependency build" in capsys.readouterr().err) == bool(code)


def test_a_patch_is_no_install(tmp_path):
    files = GO | {"a/manager_patch.yaml": [deployment()], "deploy/in/all.yaml": [deployment()]}
    assert Draft(tmp_path, files).spec.run.manifests == ("deploy/in/all.yaml",)


def test_the_crds_that_it_watches_come_from_its_go_modules(tmp_path):
    shelf = json.loads(json.dumps(crd("Shelf")).replace(GROUP, "shelves.test"))
    write(
        tmp_path,
        {"shelves/go.mod": "module shelves.test/m", "shelves/crd/all.yaml": [shelf, widget()]},
    )
    role = rbac()[0] | {"metadata": {"name": "others"}}
    role["rules"] = [
        {"apiGroups": ["shelves.test", "gone.test"], "resources": ["shelfs"], "verbs": ["watch"]}
    ]
    files = kubebuilder(deployment(), role)
    files["go.mod"] += "require shelves.test/m v1.0.0\nreplace shelves.test/m => ../shelves\n"
    files["cmd/scheme.go"] = 'package main\nimport _ "shelves.test/m/api/v1"'
    draft = Draft(tmp_path / "widgets", files)
    (step,) = draft.spec.setup
    assert (step.apply, step.only) == (
        ("{go:shelves.test/m}/crd/all.yaml",),
        ("CustomResourceDefinition/shelfs.shelves.test",),
    )
    assert "It may also watch gone.test." in draft.text
    assert release._required(targets.load(tmp_path / "widgets")) == {
        "shelves.test/m": tmp_path / "shelves"
    }


def test_the_projects_own_suites_are_offered(tmp_path):
    files = kubebuilder() | {
        "test/chainsaw/a/chainsaw-test.yaml": "",
        "test/chainsaw/a/00-assert.yaml": "",
        "test/kuttl/a/00-assert.yaml": "",
        "test/e2e/suite_test.go": "RunSpecs(t)",
        "test/integration/suite_test.go": "RunSpecs(t); ctrl.NewManager(config)",
        "test/e2e/python/test_a.py": "",
        "test/unit/test_a.py": "",
    }
    head, _, rest = Draft(tmp_path, files).text.partition("install the operator.\n")
    (tmp_path / "target.yaml").write_text(f"{head}\n{rest.replace('  # ', '  ')}")
    _, *offered = targets.load(tmp_path).spec.workloads.values()
    assert {step.runner: step.suite for (step,) in offered} == {
        "chainsaw": "test/chainsaw",
        "kuttl": "test/kuttl",
        "ginkgo": "test/e2e",
        "pytest": "test/e2e/python",
    }


def test_a_name_that_two_kinds_share_is_taken_for_the_kind_that_the_key_says(tmp_path):
    files = kubebuilder(sample=[widget(serviceAccountName="paint")]) | {
        "examples/a.yaml": [thing("v1", "Service", "paint")],
        "examples/far/away/b.yaml": [thing("v1", "ServiceAccount", "paint")],
    }
    assert Draft(tmp_path, files).applied[0] == "examples/far/away/b.yaml"


def test_a_crd_whose_group_ends_in_k8s_io_is_no_built_in_kind(tmp_path):
    route = thing("gateway.networking.k8s.io/v1", "HTTPRoute", "metrics")
    assert Draft(tmp_path, kubebuilder(deployment(), route)).spec.run.skip == ("HTTPRoute",)


def test_a_webhook_that_expects_olms_certificate_gets_one(tmp_path):
    objects = copy.deepcopy(HOOKED)
    items = (item for obj in objects for item in obj.get("items", [obj]))
    pod = next(o for o in items if o["kind"] == "Deployment")["spec"]["template"]["spec"]
    del pod["volumes"], pod["containers"][0]["volumeMounts"]
    draft = Draft(tmp_path, kubebuilder() | {"config/default/all.yaml": objects})
    assert draft.deployed[0].mounted_secrets == set(draft.spec.run.certificate)


def test_a_project_with_no_install_runs_alone_and_says_so(tmp_path):
    draft = Draft(tmp_path, GO | {"crd.yaml": [crd()], "one.yaml": [widget()]})
    assert (draft.spec.run.manifests, draft.spec.setup[0].apply) == ((), ("crd.yaml",))
    assert "its RBAC is not tested" in draft.text
