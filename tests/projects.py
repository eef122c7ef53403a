"""Small projects for `reconverge init`, as files."""

import json

import jsonschema
import yaml

from reconverge import cli
from reconverge.targets import release
from reconverge.targets import target as targets

import support

GROUP = "example.test"
MAIN = "package main\n\nfunc main() {}\n"
GO = {"go.mod": "module example.test/widgets\n", "cmd/main.go": MAIN}
MANAGER = {"name": "manager", "image": "controller:latest", "command": ["/manager"]}
ANY = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
SIZED = {
    "type": "object",
    "required": ["size"],
    "properties": {"size": {"type": "integer", "minimum": 1}},
}
HOOKED = [
    *yaml.safe_load_all((support.WIDGETS.with_name("webhook") / "manifests.yaml").read_text())
]


def thing(version, kind, name, namespace="", **fields):
    meta = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": version, "kind": kind, "metadata": meta, **fields}


def crd(kind="Widget", spec=ANY, status=ANY, column=""):
    properties = {"spec": spec} | ({"status": status} if status else {})
    version = {"name": "v1", "schema": {"openAPIV3Schema": {"properties": properties}}}
    version["additionalPrinterColumns"] = [{"name": "State", "jsonPath": column}]
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    about = {"group": GROUP, "scope": "Namespaced", "names": names, "versions": [version]}
    name = f"{names['plural']}.{GROUP}"
    return thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec=about)


def widget(name="one", kind="Widget", namespace="", **spec):
    return thing(f"{GROUP}/v1", kind, name, namespace, spec=spec or {"size": 1})


def deployment(name="widgets", *containers):
    pod = {"spec": {"containers": list(containers or [MANAGER])}}
    return thing("apps/v1", "Deployment", name, "system", spec={"template": pod})


def rbac(*resources, scope="ClusterRole"):
    rules = [{"apiGroups": [GROUP, "apps"], "resources": ["widgets", *resources]}]
    version = "rbac.authorization.k8s.io/v1"
    return [
        thing(version, scope, "r", rules=rules),
        thing(version, f"{scope}Binding", "r", roleRef={"name": "r"}),
    ]


def kubebuilder(*objects, crds=None, sample=None):
    return GO | {
        "PROJECT": "version: '3'",
        "config/default/kustomization.yaml": "resources: [all.yaml]",
        "config/default/all.yaml": [*(crds or [crd()]), *rbac(), *(objects or [deployment()])],
        "config/samples/widget.yaml": sample or [widget()],
    }


def chart(folder, *objects):
    about = "{apiVersion: v2, name: widgets, version: 1.0.0}"
    return {f"{folder}/Chart.yaml": about, f"{folder}/templates/all.yaml": list(objects)}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        is_text = isinstance(content, str)
        text = content if is_text else yaml.safe_dump_all(json.loads(json.dumps(content)))
        (folder / name).write_text(text)


class Draft:
    """One that fits the schema, loads, and whose manifests can be deployed."""

    def __init__(self, folder, files):
        write(folder, files)
        assert cli.main(["init", "--no-run", str(folder)]) == 0
        self.text = (folder / "target.yaml").read_text()
        schema = json.loads((folder / "target.schema.json").read_text())
        jsonschema.Draft202012Validator(schema).validate(yaml.safe_load(self.text))
        target = targets.load(folder)
        self.spec = target.spec
        built = release.Release(target, target.default_version, (), (), folder)
        parts = built.parts(built.without_a_cluster({"namespace": "trial-0"}), "trial-0")
        self.deployed = [deployment for _, _, deployment in parts]
        self.steps = next(iter(self.spec.workloads.values()))

    @property
    def applied(self):
        return [
            step.describe().removeprefix("apply ") for step in self.steps if hasattr(step, "only")
        ][:-1]

    @property
    def awaited(self):
        return {step.condition for step in self.steps if hasattr(step, "wait")} - {"delete"}
