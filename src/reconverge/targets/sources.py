"""A component's objects, from files, a kustomization or a Helm chart."""

import json
from collections.abc import Mapping
from pathlib import Path

from reconverge.kube import manifests
from reconverge.kube.resources import Object
from reconverge.programs import kubernetes, pinned
from reconverge.targets import subcharts
from reconverge.targets.spec import Chart, Component
from reconverge.workload.placeholders import fill, read_manifests


def objects_of(
    name: str, spec: Component, folder: Path, values: Mapping[str, str], *, literal: bool
) -> list[Object]:
    found = read_manifests(folder, spec.manifests, values, literal=literal)
    found = _in_namespace(fill(spec.namespace, values), found)
    for chart in spec.helm:
        namespace = fill(chart.namespace or spec.namespace, values)
        rendered = _as_installed(_rendered(chart, name, namespace, folder, values))
        found += _in_namespace(namespace, rendered if literal else fill(rendered, values))
    return [obj for obj in found if obj["kind"] not in spec.skip]


def _rendered(
    chart: Chart, name: str, namespace: str, folder: Path, values: Mapping[str, str]
) -> list[Object]:
    path = folder / fill(chart.chart, values)
    argv = [str(pinned.helm()), "template", chart.release or name]
    argv += [str(subcharts.without_unused(path, chart.values)), "--values=-"]
    argv += ["--include-crds", f"--kube-version={kubernetes.default()}"]
    argv.append(f"--namespace={namespace or values['namespace']}")
    argv += [f"--show-only=templates/{template}" for template in chart.templates]
    given = json.dumps(fill(chart.values, values)).encode()
    return manifests.rendered(path, "helm", tuple(argv), given)


def _as_installed(objects: list[Object]) -> list[Object]:
    """In the order of `helm install`, without the hooks for a test, an upgrade or a deletion."""
    turns: dict[str, list[Object]] = {"pre-install": [], "": [], "post-install": []}
    for obj in objects:
        hooks = str((obj["metadata"].get("annotations") or {}).get("helm.sh/hook", ""))
        # An object that is no hook has the empty name.
        if known := [hook for hook in map(str.strip, hooks.split(",")) if hook in turns]:
            turns[known[0]].append(obj)
    return [obj for turn in turns.values() for obj in turn]


def _in_namespace(namespace: str, objects: list[Object]) -> list[Object]:
    """With that namespace made, and given to each object that names none."""
    if not namespace or not objects:
        return objects
    made = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}
    # The API server ignores the namespace of a cluster-scoped object.
    return [
        made,
        *(obj | {"metadata": {"namespace": namespace} | obj["metadata"]} for obj in objects),
    ]
