"""`reconverge clean`: remove what killed runs left, and nothing else."""

import argparse
import shutil

from reconverge.base.errors import BadInputError, HarnessError
from reconverge.clusters import borrowed, borrowed_leftovers, kind_records
from reconverge.clusters.choice import Choice
from reconverge.tools import cache
from reconverge.tools.sandbox import leftovers


def run(given: argparse.Namespace) -> int:
    cluster, kept, whole_cache = given.cluster, given.kept, given.cache
    removed = []
    if cluster:
        path = Choice(cluster).kubeconfig
        if not path:
            raise BadInputError("--cluster: only kubeconfig:PATH has to be named. Leave it out.")
        print(f"using {borrowed.check(path)}")
        removed += borrowed_leftovers.remove(path)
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
