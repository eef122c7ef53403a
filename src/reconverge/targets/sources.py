"""A component's objects, from files, a kustomization or a Helm chart."""

import json
from collections.abc import Mapping
from pathlib import Path

from reconverge.kube import manifests
from reconverge.kube.resources import Object
from reconverge.programs import kubernetes, pinned
from reconverge.targets.placeholders import fill, read_manifests
from reconverge.targets.spec import Component


def objects_of(name: str, spec: Component, folder: Path, values: Mapping[str, str]) -> list[Object]:
    found = read_manifests(folder, spec.manifests, values)
    if spec.helm:
        chart = folder / fill(spec.helm.chart, values)
        argv = [str(pinned.helm()), "template", name, str(chart), "--values=-"]
        argv += ["--include-crds", "--skip-tests", f"--kube-version={kubernetes.DEFAULT}"]
        argv.append(f"--namespace={spec.helm.namespace or values['namespace']}")
        argv += [f"--show-only=templates/{each}" for each in spec.helm.templates]
        given = json.dumps(fill(spec.helm.values, values)).encode()
        rendered = fill(manifests.rendered(chart, "helm", tuple(argv), given), values)
        if namespace := spec.helm.namespace:
            made = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}
            # The API server ignores the namespace of a cluster-scoped object.
            rendered = [made, *(_within(namespace, obj) for obj in rendered)]
        found += rendered
    return [obj for obj in found if obj["kind"] not in spec.skip]


def _within(namespace: str, obj: Object) -> Object:
    return obj | {"metadata": {"namespace": namespace} | obj["metadata"]}
