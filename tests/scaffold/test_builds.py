"""How a draft builds and starts an operator, unless it is one plain Go module."""

import json

import pytest

from reconverge import cli

from projects import MAIN as GO_MAIN
from projects import Draft, crd, deployment, kubebuilder, rbac, widget, write

pytestmark = pytest.mark.programs

INSTALL = {"k8s/operator.yaml": [*rbac("widgets/status"), deployment()], "k8s/one.yaml": [widget()]}
MAIN = "package a.example;\nclass Start { public static void main(String[] a) { new Operator(); } }"
SOURCE = "src/main/java/a/example/deep/down/Start.java"
HANDLERS = "import kopf\n@kopf.on.create('widgets')\ndef make(): pass\n"
PROJECT = '[project]\nname = "op"\ndependencies = ["kopf[uvloop]>=1"]\n'
PINNED = ("aiohttp==3.9.0", "kopf[uvloop]==1.37.0")


def test_maven_builds_it_and_is_to_bring_its_crd(tmp_path):
    draft = Draft(
        tmp_path, INSTALL | {"pom.xml": "<project>jib-maven-plugin</project>", SOURCE: MAIN}
    )
    assert {"mvn", "package", "-Djib.skip"} <= set(draft.spec.build)
    assert (draft.spec.run.command[0], draft.spec.run.command[-1]) == ("java", "a.example.Start")
    assert draft.applied == ["k8s/one.yaml"]
    assert "Its CRDs must come from the build" in draft.text


def test_of_several_modules_that_with_the_operator_is_built(tmp_path):
    files = dict.fromkeys(("pom.xml", "cli/pom.xml", "core/pom.xml"), "<project/>")
    files |= {f"cli/{SOURCE}": MAIN.replace("new Operator();", ""), f"core/{SOURCE}": MAIN}
    assert "--projects=core/" in Draft(tmp_path, INSTALL | files).spec.build


@pytest.mark.parametrize(
    ("name", "recipe", "output"),
    [("pom.xml", "quarkus-maven-plugin", "target"), ("build.gradle", "id 'io.quarkus'", "build")],
)
def test_quarkus_has_no_main_class_and_pushes_no_image(tmp_path, name, recipe, output):
    spec = Draft(
        tmp_path, INSTALL | {name: recipe, SOURCE: "class A implements Reconciler<B> {}"}
    ).spec
    assert spec.run.command[-1] == f"{output}/quarkus-app/quarkus-run.jar"
    assert "-Dquarkus.container-image.push=false" in spec.build


def test_gradle_runs_by_its_wrapper_with_a_script_of_ours(tmp_path):
    write(tmp_path, {"gradlew": ""})
    (tmp_path / "gradlew").chmod(0o755)
    build = Draft(tmp_path, INSTALL | {"build.gradle.kts": "", SOURCE: MAIN}).spec.build
    assert (build[0], build[-1]) == ("./gradlew", ":reconvergeClassPath")
    assert "reconvergeClassPath" in (tmp_path / "reconverge.init.gradle").read_text()


@pytest.mark.parametrize(
    ("files", "build"),
    [
        ({}, "go build -C operator -o {build}/manager ./cmd"),
        (
            {"go.mod": "module a", "schema/main.go": GO_MAIN},
            "go build -C operator -o {build}/manager ./cmd",
        ),
        ({"go.mod": "module a", "main.go": GO_MAIN}, "go build -o {build}/manager ."),
        ({"Cargo.toml": '[package]\nname = "toys"', "src/main.rs": ""}, "cargo build"),
    ],
    ids=["alone", "below a library", "below the operator", "below an operator in Rust"],
)
def test_a_go_module_in_a_subfolder_is_built_unless_the_top_has_the_operator(
    tmp_path, files, build
):
    nested = {"operator/go.mod": "module b", "operator/cmd/main.go": f"{GO_MAIN}// NewManager("}
    draft = Draft(tmp_path, INSTALL | {"k8s/crd.yaml": [crd()]} | nested | files)
    assert " ".join(draft.spec.build).startswith(build)


def test_the_controller_is_told_from_its_helpers_though_all_are_called_manager(tmp_path):
    parts = [
        deployment(f"key-manager-{part}", {"name": "main", "image": f"key-manager-{part}"})
        for part in ("injector", "controller")
    ]
    draft = Draft(tmp_path, kubebuilder(*parts))
    assert draft.spec.run.workload == "key-manager-controller"


def test_cargo_builds_it_whatever_its_dockerfile_copies(tmp_path):
    files = {
        "Cargo.toml": '[package]\nname = "toys"',
        "src/main.rs": "",
        "Dockerfile": "COPY toys /",
    }
    samples = {"k8s/illegal.yaml": [widget(hide=True)], "k8s/one.yaml": [widget(hide=False, a="b")]}
    draft = Draft(tmp_path, INSTALL | files | samples | {"k8s/crd.yaml": [crd()]})
    assert (draft.spec.build[:2], draft.spec.run.command) == (
        ("cargo", "build"),
        ("{build}/debug/toys",),
    )
    assert (draft.applied, draft.steps[2].changes) == (["k8s/one.yaml"], {"spec": {"hide": True}})


def test_a_rust_program_that_prints_the_crds_runs_in_the_set_up(tmp_path):
    files = {"Cargo.toml": '[package]\nname = "toys"', "src/main.rs": "", "src/bin/crdgen.rs": ""}
    spec = Draft(tmp_path, INSTALL | files).spec
    assert "--bin=crdgen" in spec.build
    assert spec.setup[0].run[-1] == "{build}/debug/crdgen"


@pytest.mark.parametrize(
    ("files", "packages"),
    [
        ({"src/requirements.txt": "", "requirements.txt": ""}, ("-rsrc/requirements.txt",)),
        (
            {"requirements-dev.txt": "", "docker/requirements.txt": ""},
            ("-rdocker/requirements.txt",),
        ),
        ({"pyproject.toml": PROJECT}, ("kopf[uvloop]>=1",)),
        (
            {
                "pyproject.toml": PROJECT,
                "uv.lock": """package = [
                    {name="kopf", version="1.37.0", dependencies=[{name="aiohttp"}]},
                    {name="aiohttp", version="3.9.0", dependencies=[{name="w", marker="win"}]},
                    {name="w", version="1"}, {name="pytest", version="8"}]""",
            },
            PINNED,
        ),
        (
            {
                "pyproject.toml": '[tool.poetry.dependencies]\npython = "3"\nkopf = "^1"',
                "poetry.lock": """package = [{name="aiohttp", version="3.9.0"},
                    {name="kopf", version="1.37.0", dependencies={aiohttp="*"}}]""",
            },
            ("aiohttp==3.9.0", "kopf==1.37.0"),
        ),
        (
            {"Pipfile.lock": json.dumps({"default": {"kopf": {"version": "==1.37.0"}}})},
            ("kopf==1.37.0",),
        ),
    ],
    ids=["nearest", "elsewhere", "pyproject", "uv", "poetry", "pipenv"],
)
def test_python_gets_the_projects_own_pins(tmp_path, files, packages):
    draft = Draft(tmp_path, files | {"src/op.py": HANDLERS, "crd.yaml": [crd()]})
    assert draft.spec.versions["dev"].pypi == packages


def test_handlers_in_a_package_are_imported_and_run_under_the_install(tmp_path):
    run = Draft(tmp_path, INSTALL | {"src/op/__init__.py": "", "src/op/make.py": HANDLERS}).spec.run
    assert (run.command[-1], run.env) == ("--module=op.make", {"PYTHONPATH": "src"})
    assert run.manifests == ("k8s/operator.yaml",)


def test_python_without_kopf_is_started_as_its_image_does(tmp_path):
    files = {"Dockerfile": 'CMD ["python", "-u", "/app/watch.py"]', "app/watch.py": "import yaml"}
    spec = Draft(tmp_path, INSTALL | files).spec
    assert (spec.run.command, spec.versions["dev"].pypi) == (
        ("python", "app/watch.py"),
        ("pyyaml",),
    )


def test_a_pyproject_that_cannot_be_read_is_not_passed_over(tmp_path, capsys):
    write(tmp_path, {"pyproject.toml": f"```\n{PROJECT}```", "op.py": HANDLERS})
    assert cli.main(["init", "--no-run", str(tmp_path)]) == 2
    assert "pyproject.toml: is not TOML" in capsys.readouterr().err


def test_a_namespace_package_is_known_by_its_imports(tmp_path):
    files = {"acme/operator/__init__.py": "", "acme/operator/a.py": f"import acme.b\n{HANDLERS}"}
    run = Draft(tmp_path, INSTALL | files).spec.run
    assert (run.command[-1], run.env) == ("--module=acme.operator.a", {"PYTHONPATH": "."})
