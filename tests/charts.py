"""Small Helm charts for the widgets target."""

import json

import support

ABOUT = {"apiVersion": "v2", "name": "widgets", "version": "1.0.0"}
CRD = (support.WIDGETS / "crd.yaml").read_text()
OPERATOR = (support.WIDGETS / "deployment.yaml").read_text()


def write(folder, files, **about):
    """A chart that holds the operator and its CRD, unless `files` replaces them."""
    usual = {"Chart.yaml": json.dumps(ABOUT | about), "crds/widgets.yaml": CRD}
    for name, text in (usual | {"templates/operator.yaml": OPERATOR} | files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def crd(kind, group):
    text = CRD.replace("example.test", group).replace("Widget", kind)
    return text.replace("widgets", f"{kind.lower()}s")


def thing(kind, name, notes=(), api="v1", **parts):
    """A template's document. Quote with backticks in its actions, as JSON escapes other quotes."""
    meta = {"name": name, "annotations": {f"helm.sh/{key}": notes[key] for key in notes}}
    return f"---\n{json.dumps({'apiVersion': api, 'kind': kind, 'metadata': meta} | parts)}\n"


def settings(name, notes=(), **data):
    return thing("ConfigMap", name, notes, data=data)


def job(name, notes, image="absent.invalid/migrate:1", **container):
    containers = [{"name": "main", "image": image} | container]
    pod = {"spec": {"restartPolicy": "Never", "containers": containers}}
    return thing("Job", name, notes, "batch/v1", spec={"backoffLimit": 0, "template": pod})


def upgraded(folder, old, new, helm=(), run=(), *, programs=("./controller",), **keys):
    """A target whose two versions have a chart each."""
    versions = {}
    for name, files in {"old": old, "new": new}.items():
        write(folder / name, files)
        versions[name] = {"go": list(programs), "build": ["cp", "-r", name, "{build}/chart"]}
    versions["new"]["upgrades_from"] = "old"
    run = {"command": ["widgets"], "helm": {"chart": "{build}/chart", **dict(helm)}, **dict(run)}
    return support.widgets(folder, **{"versions": versions, "run": run, "setup": []} | keys)
