"""`reconverge init` runs its draft, and mends it."""

import re
from pathlib import Path

import pytest
import yaml

import support
from projects import thing, widget, write

pytestmark = [pytest.mark.cluster, support.NEEDS_NAMESPACES]


def project(folder, *env):
    """Its likeliest install is refused, and of its samples only the fullest gives much work."""
    crd = yaml.safe_load((support.WIDGETS / "crd.yaml").read_text())
    schema = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    schema["properties"] = {"hide": {"type": "boolean"}, "text": {"type": "string"}}
    frozen = {"rule": "self == oldSelf"}
    schema["properties"]["shelves"] = {"type": "integer", "x-kubernetes-validations": [frozen]}
    install = [crd, *yaml.safe_load_all((support.WIDGETS / "deployment.yaml").read_text())]
    install[2]["rules"][1]["verbs"].append("patch")
    install[-1]["spec"]["template"]["spec"]["containers"][0] |= {"image": "a", "env": list(env)}
    files = {
        "Dockerfile": 'CMD ["python", "shelves.py"]',
        "shelves.py": Path(__file__).with_name("shelves.py").read_text(),
        "config/default/kustomization.yaml": "resources: [all.yaml]",
        "config/default/all.yaml": [*install, thing("v1", "Service", "no-ports", spec={})],
        "deploy/all.yaml": install,
        "examples/idle.yaml": [widget("idle", text="a")],
        "examples/one.yaml": [widget(text="a", shelves=1)],
        "README.md": f"```\n{yaml.safe_dump(widget('two', hide=False, text='a', shelves=2))}```",
    }
    write(folder, files)
    return files


@pytest.mark.slow
def test_a_draft_is_mended_until_its_baseline_means_something(tmp_path):
    files = project(tmp_path)
    before = {name: (tmp_path / name).read_bytes() for name in files}
    done = support.command("init", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    spec = yaml.safe_load((tmp_path / "target.yaml").read_text())
    assert spec["run"]["manifests"] == "deploy/all.yaml"
    assert spec["run"]["env"] == {"WATCH_NAMESPACE": "{namespace}"}
    create, settle, edit, *_ = spec["workloads"]["widget"]
    assert (create["apply"]["metadata"]["name"], edit["with"]) == ("two", {"spec": {"text": "a2"}})
    assert int(settle["settle"].removesuffix("s")) > 5
    assert "the operator makes configmaps (2)" in done.stdout
    assert "The edit of .spec.text changes configmaps/two-0, configmaps/two-1" in done.stdout
    assert {name: (tmp_path / name).read_bytes() for name in files} == before


def test_what_it_cannot_supply_is_named_with_its_line(tmp_path):
    project(tmp_path, {"name": "ALSO_NEEDS", "value": "CLOUD_KEY"})
    done = support.command("init", cwd=tmp_path)
    assert done.returncode == 3, done.stdout + done.stderr
    (line,) = re.findall(r"target.yaml:(\d+) needs a value for CLOUD_KEY", done.stdout)
    text = (tmp_path / "target.yaml").read_text()
    assert text.splitlines()[int(line) - 1] == "run:"
    assert "WATCH_NAMESPACE" in text
