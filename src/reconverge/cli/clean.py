"""`reconverge clean`: remove what killed runs left, and nothing else."""

import argparse
import contextlib
import shutil
from pathlib import Path

from reconverge.base.errors import BadInputError, HarnessError
from reconverge.clusters import borrowed, kind_records
from reconverge.clusters.choice import Choice
from reconverge.kube.client import Client, absent_is_fine
from reconverge.kube.resources import CRDS, NAMESPACES, WEBHOOK_KINDS, ref_of
from reconverge.tools import cache
from reconverge.tools.sandbox import leftovers


def run(given: argparse.Namespace) -> int:
    cluster, kept, whole_cache = given.cluster, given.kept, given.cache
    removed = []
    if cluster:
        path = Choice(cluster).kubeconfig
        if not path:
            raise BadInputError("--cluster: only kubeconfig:PATH has to be named. Leave it out.")
        removed += _from_borrowed(path)
    for record in kind_records.idle():
        try:
            if record.kept_for and not (kept or whole_cache):
                print(f"kept the kind cluster {record.name}; --kept removes it")
            else:
                record.delete()
                removed.append(f"the kind cluster {record.name}")
        finally:
            record.release()
    for folder in leftovers.find():
        leftovers.remove(folder)
        removed.append(f"the sandbox {folder}")
    if whole_cache:
        removed += _cache()
    print("\n".join(f"removed {what}" for what in removed) or "nothing to remove")
    return 0


def _cache() -> list[str]:
    root = cache.root()
    if not root.exists():
        return []
    if not (root / cache.MARK).exists():
        raise BadInputError(f"{root} held other things before it was our cache. Empty it by hand.")
    if kind_records.count():
        raise HarnessError("a run is using a kind cluster, so the cache stays. Let it finish.")
    shutil.rmtree(root)
    return [f"the cache {root}"]


def _from_borrowed(path: Path) -> list[str]:
    print(f"using {borrowed.check(path)}")
    removed = []
    with borrowed.one_run_at_a_time(path), contextlib.closing(Client(path)) as client:
        resources = [r for r in client.discover() if {"list", "delete"} <= set(r.verbs)]
        # While one of these stands, the dead target's webhook refuses other deletions.
        resources.sort(key=lambda r: (r.kind not in WEBHOOK_KINDS, not r.namespaced))
        namespaces = {ref_of(obj)[1] for obj in client.objects(NAMESPACES, label=borrowed.LABEL)}
        crds = {ref_of(obj)[1] for obj in client.objects(CRDS, label=borrowed.LABEL)}
        for resource in resources:
            with absent_is_fine():
                labelled = set(map(ref_of, client.objects(resource, label=borrowed.LABEL)))
                # A finalizer of the dead target would hold up the namespace, or the CRD.
                for obj in client.objects(resource) if namespaces or crds else ():
                    doomed = resource.key in crds or ref_of(obj)[0] in namespaces
                    if doomed and obj["metadata"].get("finalizers"):
                        client.remove(resource, *ref_of(obj))
                for namespace, name in labelled:
                    client.remove(resource, namespace, name)
                    removed.append(f"{resource.plural}/{name}")
    return removed
