import pytest
import yaml

from reconverge.kube.resources import is_built_in_group
from reconverge.targets.sources import ComponentSources
from reconverge.targets.spec import Component


def install(folder, *, of_workload="", of_subject="", named=""):
    """The namespaces that the workload and the binding's subject end up in."""
    pod = {"serviceAccountName": "a", "containers": [{"name": "a"}]}
    workload = {"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"template": {"spec": pod}}}
    binding = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding"}
    binding["subjects"] = [{"kind": "ServiceAccount", "name": "a", "namespace": of_subject}]
    objects = [
        workload | {"metadata": {"name": "a", "namespace": of_workload}},
        binding | {"metadata": {"name": "a"}},
    ]
    (folder / "all.yaml").write_text(yaml.safe_dump_all(objects))
    spec = Component(manifests=("all.yaml",), namespace=named)
    *_, workload, binding = ComponentSources(
        "a", spec, folder, {"namespace": "trial"}, literal=True
    ).from_files()
    return workload["metadata"]["namespace"] or "trial", binding["subjects"][0]["namespace"]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, ("trial", "trial")),
        ({"of_subject": "home"}, ("home", "home")),
        ({"of_workload": "home"}, ("home", "home")),
        ({"named": "home"}, ("home", "home")),
        ({"named": "home", "of_subject": "away"}, ("home", "away")),
        ({"of_workload": "home", "of_subject": "away"}, ("home", "away")),
    ],
)
def test_what_an_install_leaves_open_is_filled_in_and_no_more(tmp_path, given, expected):
    assert install(tmp_path, **given) == expected


def test_a_group_that_ends_like_a_built_in_one_may_be_a_crds():
    assert is_built_in_group("networking.k8s.io")
    assert not is_built_in_group("gateway.networking.k8s.io")
