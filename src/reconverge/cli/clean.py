"""`reconverge clean`: remove what killed runs left, and shrink the cache."""

import argparse
from pathlib import Path

from reconverge.base.errors import BadInputError
from reconverge.clusters import kind_records, kubeconfig_cluster, kubeconfig_leftovers
from reconverge.clusters.choice import ClusterChoice
from reconverge.programs import cache, cache_size
from reconverge.reports.results import folder
from reconverge.sandbox import leftovers


def run(given: argparse.Namespace) -> int:
    cluster, kept, whole_cache = given.cluster, given.kept, given.cache
    removed = []
    if cluster:
        path = ClusterChoice(cluster).kubeconfig
        if not path:
            raise BadInputError("--cluster: only kubeconfig:PATH has to be named. Leave it out.")
        print(f"using {kubeconfig_cluster.check(path)}")
        removed += kubeconfig_leftovers.remove(path)
    for record in kind_records.idle():
        try:
            if record.kept_for and not (kept or whole_cache):
                print(f"kept the kind cluster {record.name}; --kept removes it")
            else:
                record.delete()
                removed.append(f"the kind cluster {record.name}")
        finally:
            record.release()
    for sandbox in leftovers.find():
        leftovers.remove(sandbox)
        removed.append(f"the sandbox {sandbox}")
    if given.reports is not None:
        removed += [f"the run {run}" for run in folder.prune(Path("reports"), given.reports)]
    if whole_cache and cache.remove():
        removed.append(f"the cache {cache.root()}")
    elif freed := cache_size.shrink():
        removed.append(f"{freed / 10**9:.1f} GB of downloads and build files from the cache")
    print("\n".join(f"removed {what}" for what in removed) or "nothing to remove")
    return 0
