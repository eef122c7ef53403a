"""`reconverge init` on each kind of project."""

import json
import shutil

import jsonschema
import pytest
import yaml

from reconverge import cli
from reconverge.targets import target as targets

import support

CRD, SAMPLE, DEPLOYMENT = (
    (support.WIDGETS / name).read_text() for name in ("crd.yaml", "widget.yaml", "deployment.yaml")
)
HOOKED = (support.WIDGETS.with_name("webhook") / "manifests.yaml").read_text()


def drafted(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    assert cli.main(["init", str(folder)]) == 0
    written = yaml.safe_load((folder / "target.yaml").read_text())
    jsonschema.validate(written, json.loads((folder / "target.schema.json").read_text()))
    return targets.load(folder).spec


def test_a_kubebuilder_project(tmp_path):
    spec = drafted(
        tmp_path,
        {
            "PROJECT": "layout: [go.kubebuilder.io/v4]",
            "cmd/main.go": 'package main\n// "Ready"\nvar condition = "Available"',
            "config/crd/bases/crd.yaml": CRD,
            "config/default/kustomization.yaml": "resources: [all.yaml]",
            "config/default/all.yaml": yaml.safe_dump_all(
                json.loads(json.dumps([*yaml.safe_load_all(HOOKED)]))
            ),
            "config/samples/widget.yaml": SAMPLE,
        },
    )
    assert (spec.build[-1], spec.run.command) == ("./cmd", ("manager",))
    assert (spec.run.skip, spec.run.certificate) == (("Certificate",), "serving")
    assert spec.workloads["create"][1].condition == "condition=Available"
    assert "GUESS" in (tmp_path / "target.yaml").read_text()


def test_a_kopf_file(tmp_path):
    code = (
        "import os\nimport yaml\nimport kopf\nimport util\n@kopf.on.create('widgets')\ndef f(): ..."
    )
    spec = drafted(tmp_path, {"op.py": code, "util.py": "", "all.yaml": f"{CRD}---\n{SAMPLE}"})
    assert spec.versions["dev"].pypi == ("kopf", "pyyaml")
    assert spec.run.command[-1] == "op.py"
    assert spec.setup[0].only == ("CustomResourceDefinition",)
    assert spec.workloads["create"][0].only == ("Widget",)


def test_a_helm_chart_without_a_sample(tmp_path):
    spec = drafted(
        tmp_path,
        {
            "chart/Chart.yaml": "{apiVersion: v2, name: widgets, version: 1.0.0}",
            "chart/crds/crd.yaml": CRD,
            "chart/templates/all.yaml": DEPLOYMENT.replace('"{registry}/widgets:1"', "widgets:1"),
        },
    )
    assert spec.run.helm.chart == "chart"
    assert spec.workloads["create"][0].apply["kind"] == "Widget"
    assert "GUESS: no sample was found" in (tmp_path / "target.yaml").read_text()


@pytest.mark.parametrize(("resource", "node"), [("configmaps", False), ("pods", True)])
def test_plain_manifests_and_whether_they_need_a_node(tmp_path, resource, node):
    deployment = DEPLOYMENT.replace("configmaps", resource)
    files = {"deploy/all.yml": deployment, "crds/crd.yaml": CRD, "examples/one.yaml": SAMPLE}
    spec = drafted(tmp_path, files)
    assert set(spec.run.manifests) == {"deploy/all.yml", "crds/crd.yaml"}
    assert spec.cluster.node == node
    assert [step.describe() for step in spec.workloads["delete"]][-2:] == [
        "delete widgets/one",
        "wait for widgets/one: delete",
    ]


def test_it_overwrites_nothing(tmp_path, capsys):
    shutil.copytree(support.WIDGETS, tmp_path, dirs_exist_ok=True)
    assert cli.main(["init", str(tmp_path)]) == 2
    assert "is there already" in capsys.readouterr().err
    assert (tmp_path / "target.yaml").read_text() == (support.WIDGETS / "target.yaml").read_text()


def test_an_empty_folder_is_told_what_is_looked_for(tmp_path, capsys):
    assert cli.main(["init", str(tmp_path)]) == 2
    assert "holds no PROJECT file" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("listed", "packages"),
    [("kopf==1.44.0 \\\n    --hash=sha256:00\n", ("kopf==1.44.0",)), ("-r base.txt\n", ("kopf",))],
)
def test_a_requirements_file_with_hashes_or_one_that_leans_on_another(tmp_path, listed, packages):
    files = {"requirements.txt": listed, "op.py": "import kopf\n@kopf.on.create('widgets')\n"}
    assert drafted(tmp_path, files | {"crd.yaml": CRD}).versions["dev"].pypi == packages


def test_a_sample_with_text_of_several_lines_is_written_in_place(tmp_path):
    deployment = list(yaml.safe_load_all(DEPLOYMENT))
    for obj in deployment:
        obj["metadata"]["namespace"] = "operator"
    sample = yaml.safe_load(SAMPLE) | {"spec": {"script": "one\ntwo\n"}}
    files = {"install/all.yaml": yaml.safe_dump_all(deployment), "install/crd.yaml": CRD}
    spec = drafted(tmp_path, files | {"sample.yaml": yaml.safe_dump(sample)})
    assert spec.workloads["create"][0].apply["spec"] == sample["spec"]
