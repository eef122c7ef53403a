"""Remove what a killed run left in a cluster that is not ours."""

import contextlib
from pathlib import Path

from reconverge.clusters import kubeconfig_cluster
from reconverge.kube.client import Client, absent_is_fine
from reconverge.kube.resources import CRDS, NAMESPACES, WEBHOOK_KINDS, ref_of


def remove(path: Path) -> list[str]:
    removed = []
    with kubeconfig_cluster.one_run_at_a_time(path), contextlib.closing(Client(path)) as client:
        resources = [r for r in client.discover() if {"list", "delete"} <= set(r.verbs)]
        # Webhook configurations go first: with the target dead, they block other deletions.
        resources.sort(key=lambda r: (r.kind not in WEBHOOK_KINDS, not r.namespaced))
        namespaces = {
            ref_of(obj)[1] for obj in client.objects(NAMESPACES, label=kubeconfig_cluster.LABEL)
        }
        crds = {ref_of(obj)[1] for obj in client.objects(CRDS, label=kubeconfig_cluster.LABEL)}
        for resource in resources:
            with absent_is_fine():
                labelled = set(
                    map(ref_of, client.objects(resource, label=kubeconfig_cluster.LABEL))
                )
                # A finalizer of the dead target would hold up the namespace, or the CRD.
                if not namespaces and not crds:
                    continue
                for obj in client.objects(resource):
                    doomed = resource.key in crds or ref_of(obj)[0] in namespaces
                    if doomed and obj["metadata"].get("finalizers"):
                        client.remove(resource, *ref_of(obj))
                for namespace, name in labelled:
                    client.remove(resource, namespace, name)
                    removed.append(f"{resource.plural}/{name}")
    return removed
