"""What `init` makes of the words of a cluster and of an operator. No operator runs here."""

from collections import Counter
from dataclasses import replace

import pytest
import yaml

from reconverge.kube.resources import Resource
from reconverge.scaffold import kinds, projects
from reconverge.scaffold.draft import Draft
from reconverge.scaffold.proof import mends, verdicts
from reconverge.scaffold.proof.sighting import Sighting
from reconverge.scaffold.tree import Tree

from projects import GO, crd, deployment, rbac, widget, write

FILES = GO | {"deploy/all.yaml": [crd(), *rbac(), deployment()], "examples/one.yaml": [widget()]}
NO_KIND = '{"level":"error","error":"no matches for kind \\"Shelf\\" in version \\"%s/v1\\""}'


class Try:
    def __init__(self, folder, files=None, **seen):
        write(folder, FILES | (files or {}))
        self.tree = Tree(folder)
        self.project = next(projects.every(self.tree))[0]
        self.seen = Sighting(kinds.of(self.tree, self.project).lives[0][0], **seen)

    def mended(self):
        """The draft after a mend, which is not made twice."""
        mend = mends.Mender(self.tree, self.project, self.seen).next_mend()
        project = self.project.mended([mend] if mend else [])
        assert not mends.Mender(self.tree, project, self.seen).next_mend()
        return yaml.safe_load(Draft(self.tree, project, [self.seen.life]).text)


@pytest.mark.parametrize(
    ("line", "keys"),
    [
        ("Error: WATCH_NAMESPACE must be set", {"env": {"WATCH_NAMESPACE": "system"}}),
        ("KeyError: 'COLOUR_NAME'", {"env": {"COLOUR_NAME": "green"}}),
        ("open /tmp/serving-certs/tls.crt: no such file", {"certificate": "webhook-tls"}),
        ("Available Commands:\n  help  Help\n  run   Run it", {"command": ["manager", "run"]}),
    ],
)
def test_what_it_lacks_at_its_start_is_supplied(tmp_path, line, keys):
    tried = Try(tmp_path, {"Dockerfile": "ENV COLOUR_NAME=green"}, reached="start", log=[line])
    assert keys.items() <= tried.mended()["run"].items()


def test_a_crd_that_it_lacks_is_the_real_one_if_the_project_has_that(tmp_path):
    shelf = crd("Shelf")
    shelf["metadata"]["name"] = "shelfs.example.test"
    tried = Try(
        tmp_path, {"test/crds/a.yaml": [shelf]}, reached="start", log=[NO_KIND % "example.test"]
    )
    assert tried.mended()["setup"] == [{"apply": "test/crds/a.yaml"}]


@pytest.mark.parametrize(
    "seen",
    [{"log": [NO_KIND % "b.test"]}, {"unserved": [Resource("b.test", "v1", "shelfs", "", True)]}],
)
def test_else_it_is_a_stand_in(tmp_path, seen):
    (step,) = Try(tmp_path, reached="work", **seen).mended()["setup"]
    assert step["apply"]["spec"]["names"] == {"kind": "Shelf", "plural": "shelfs"}


def test_an_integration_that_it_works_without_gets_no_stand_in(tmp_path):
    tried = Try(tmp_path, reached="work", made=Counter(secrets=1), log=[NO_KIND % "b.test"])
    assert "setup" not in tried.mended()


def test_a_sample_goes_to_the_namespace_that_is_watched(tmp_path):
    mended = Try(tmp_path, reached="work", watches_only="home").mended()
    assert mended["setup"][0]["apply"]["metadata"] == {"name": "home"}
    assert mended["workloads"]["widget"][0]["namespace"] == "home"


def test_a_namespace_that_it_writes_to_is_made(tmp_path):
    tried = Try(tmp_path, reached="work", refusals=['create a/b 404 namespaces "web" not found'])
    assert tried.mended()["setup"][0]["apply"]["metadata"] == {"name": "web"}


def test_pods_get_a_node(tmp_path):
    mended = Try(tmp_path, reached="work", made=Counter(jobs=1)).mended()
    assert mended["cluster"] == {"node": "simulated"}


@pytest.mark.parametrize(("kind", "is_skipped"), [("PodSecurityPolicy", True), ("Role", False)])
def test_a_kind_that_kubernetes_has_dropped_is_skipped_unless_it_is_needed(kind, is_skipped):
    assert bool(mends.of_an_install(f"the cluster has no kind {kind} in a/v1.")) == is_skipped


def test_crds_are_taken_from_the_build(tmp_path):
    main = "class A { public static void main(String[] a) {} }"
    write(tmp_path, {"pom.xml": "", "src/main/java/A.java": main})
    write(tmp_path, {"target/classes/META-INF/fabric8/widgets-v1.yml": [crd()]})
    tree = Tree(tmp_path)
    (mend,) = mends.from_the_build(tree, next(projects.every(tree))[0])
    assert mend.setup == ({"apply": "{generated}/target/classes/META-INF/fabric8/widgets-v1.yml"},)


@pytest.mark.parametrize(
    ("seen", "what", "line"),
    [
        (
            {"reached": "start", "log": ["fatal: CLOUD_KEY is required"]},
            "value for CLOUD_KEY",
            "run:",
        ),
        (
            {"reached": "start", "log": ["error: dial tcp: lookup db.test on"]},
            "for db.test",
            "run:",
        ),
        (
            {"reached": "work", "complaint": 'Secret "login" not found'},
            "the Secret login",
            "- apply:",
        ),
        ({"reached": "sample", "trouble": "denied"}, "a Widget that the cluster takes", "- apply:"),
        ({"reached": "work", "reports": True}, "that it acts on", "- apply:"),
    ],
)
def test_what_only_a_person_can_supply_is_named_with_its_line(tmp_path, seen, what, line):
    tried = Try(tmp_path, **seen)
    tried.seen.life = replace(tried.seen.life, edit={})
    draft = Draft(tried.tree, tried.project, [tried.seen.life])
    lack = verdicts.without_work(draft, tried.seen).lack
    assert not tried.seen.is_meaningful
    assert what in lack.what
    assert draft.text.splitlines()[lack.line_in(draft.text) - 1].strip().startswith(line)


def test_a_role_that_is_lacking_is_the_installs_fault_and_a_stack_frame_is_no_error(tmp_path):
    refusal = 'list widgets 403 User "a" cannot list resource "widgets"'
    tried = Try(tmp_path, reached="work", refusals=[refusal], log=["k8s.io/runtime.logError"])
    failed = verdicts.without_work(Draft(tried.tree, tried.project, []), tried.seen)
    assert (failed.may_be_the_install, failed.lack.evidence) == (True, refusal)


def speaking_of(tmp_path, spec, **seen):
    """The set-up after a try of a sample with this spec, by an operator that may do anything."""
    files = {"deploy/all.yaml": [crd(), deployment()]}
    tried = Try(tmp_path, files, reached="work", **seen)
    sample = replace(tried.seen.life.sample, obj=widget() | {"spec": spec}, lacks=["login"])
    tried.seen.life = replace(tried.seen.life, sample=sample)
    return [step["apply"] for step in tried.mended().get("setup", ())]


def test_the_namespaces_that_an_idle_sample_names_or_selects_are_made(tmp_path):
    spec = {"to": {"namespaceSelector": {"matchLabels": {"a": "b"}}, "namespaces": ["x*", "shop"]}}
    assert [namespace["metadata"] for namespace in speaking_of(tmp_path, spec)] == [
        {"name": "selected", "labels": {"a": "b"}},
        {"name": "shop"},
    ]


def test_a_secret_that_it_complains_of_is_made_up_with_the_key_that_is_named(tmp_path):
    spec = {"password": {"secretKeyRef": {"name": "login", "key": "word"}}}
    seen = {"made": Counter(services=1), "complaint": 'Secret "login" not found'}
    (secret,) = speaking_of(tmp_path, spec, **seen)
    assert (secret["kind"], list(secret["data"])) == ("Secret", ["word"])


def test_nothing_is_made_up_for_a_sample_that_works(tmp_path):
    spec = {"secretName": "login", "namespace": "shop"}
    assert not speaking_of(tmp_path, spec, made=Counter(services=1))


def with_container(**keys):
    operator = deployment()
    operator["spec"]["template"]["spec"]["containers"][0] |= keys
    return operator


@pytest.mark.parametrize("words", [["--roots=/ca/all.json"], ["--roots", "/ca/all.json"]])
def test_an_argument_that_names_a_file_of_its_image_is_left_out(tmp_path, words):
    files = {"deploy/all.yaml": [crd(), *rbac(), with_container(args=["-v", *words, "--x=1"])]}
    log = ["error: open /ca/all.json: no such file or directory"]
    tried = Try(tmp_path, files, reached="start", log=log)
    assert tried.mended()["run"]["command"] == ["manager", "-v", "--x=1"]


def test_a_program_with_no_manifests_is_given_the_kubeconfig_that_it_asks_for(tmp_path):
    log = [
        "Neither --kubeconfig nor --master was specified.",
        "KUBERNETES_SERVICE_HOST must be set",
    ]
    tried = Try(tmp_path, {"deploy/all.yaml": [crd()]}, reached="start", log=log)
    assert tried.mended()["run"] == {"command": ["manager", "--kubeconfig={kubeconfig}"]}


def test_each_certificate_that_it_mounts_is_made(tmp_path):
    names, operator = ["metrics", "serving"], deployment()
    volumes = [{"name": name, "secret": {"secretName": name}} for name in names]
    operator["spec"]["template"]["spec"]["volumes"] = volumes
    kind = {"apiVersion": "cert-manager.io/v1", "kind": "Certificate"}
    asked = [kind | {"metadata": {"name": name}, "spec": {"secretName": name}} for name in names]
    files = {"deploy/all.yaml": [crd(), *rbac(), operator, *asked]}
    tried = Try(tmp_path, files, reached="start", log=["open /m/tls.crt: no such file"])
    assert tried.mended()["run"]["certificate"] == names


def test_a_refused_sample_is_put_in_a_namespace_with_a_label_that_the_code_reads(tmp_path):
    manual = "```\nkind: Namespace\nmetadata:\n  name: <yours>\n  labels: {a.test/on: x}\n```\n"
    files = {"README.md": manual, "label.go": 'const on = "a.test/on"'}
    mended = Try(tmp_path, files, reached="sample", trouble="denied").mended()
    assert mended["setup"][0]["apply"]["metadata"]["labels"] == {"a.test/on": "x"}
    assert mended["workloads"]["widget"][0]["namespace"] == "sample"


def test_a_variable_that_its_status_asks_for_names_the_samples_namespace(tmp_path):
    complaint = "Ready=False it is not in the environment variable SERVED_NAMESPACES"
    tried = Try(tmp_path, reached="work", reports=True, complaint=complaint)
    assert tried.mended()["run"]["env"] == {"SERVED_NAMESPACES": "{namespace}"}
