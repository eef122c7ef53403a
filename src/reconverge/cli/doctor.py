"""`reconverge doctor`: what this machine can run, and how to fix what it cannot."""

import argparse
import os
import shutil
import sys
from collections.abc import Iterator

from reconverge.clusters import kind, kind_records, node
from reconverge.images import engine
from reconverge.programs import cache, cache_size, go
from reconverge.sandbox import leftovers
from reconverge.sandbox.abilities import why_no_namespaces

# The bundled targets, with Go's own caches, until the run ends and shrinks those.
_ROOM = 15 * 10**9
_WITHOUT_NAMESPACES = {
    True: "Without them, targets have this machine's network and run one at a time.",
    False: "A process gets none of its pod's files here: run reconverge in a Linux container.",
}


def _findings() -> Iterator[tuple[bool, str, str]]:
    yield _cache()
    for damage in cache.damaged():
        yield False, "cache entry", f"{damage} Remove that folder, and the next run gets it again."
    found = go.users_own()
    yield True, "Go", str(found) if found else "none that is new enough; ours will be fetched"
    if sys.platform in ("linux", "darwin"):
        yield True, "embedded", "runs targets that need no pods"
    else:
        yield False, "embedded", "needs Linux or macOS. On Windows, use WSL 2."
    if reason := why_no_namespaces():
        yield False, "namespaces", f"{reason}. {_WITHOUT_NAMESPACES[sys.platform == 'linux']}"
    else:
        yield True, "namespaces", "each cluster has a private network, with no route out"
    if reason := node.why_not():
        yield False, "embedded node", f"{reason}. Use kind, or the simulated node."
    else:
        yield True, "embedded node", "runs targets that need pods"
    if reason := kind.why_none():
        yield False, "kind", reason
    else:
        limit = kind.inotify_instances()
        most = f"up to {kind.capacity()} clusters at once"
        if limit:
            most += f", with {limit} inotify instances"
        yield True, "kind", f"on {engine.find().name}, {most}"
    left = len(list(leftovers.find()))
    for record in kind_records.idle():
        left += not record.kept_for
        record.release()
    yield (
        not left,
        "leftovers",
        f"{left} from killed runs. Run `reconverge clean`." if left else "none",
    )


def _cache() -> tuple[bool, str, str]:
    root = cache.root()
    nearest = next(folder for folder in (root, *root.parents) if folder.exists())
    if not os.access(nearest, os.W_OK):
        return (
            False,
            "cache",
            f"{root} cannot be written. Set RECONVERGE_CACHE to a folder that can.",
        )
    free, size = shutil.disk_usage(nearest).free, cache_size.total()
    text = f"{root} holds {size / 10**9:.1f} GB, and {free / 10**9:.0f} GB are free"
    if free + size < _ROOM:
        text += (
            f". The bundled targets take {_ROOM // 10**9} GB: free some, or set RECONVERGE_CACHE."
        )
    return free + size >= _ROOM, "cache", text


def run(_: argparse.Namespace) -> int:
    """Return 3 if no trial could run here."""
    findings = list(_findings())
    for good, subject, text in findings:
        print(f"{'ok' if good else 'NO':<3} {subject:<14} {text}")
    return 0 if any(good for good, subject, _ in findings if subject in ("embedded", "kind")) else 3
