"""`reconverge doctor`: what this machine can run, and how to mend what it cannot."""

import argparse
import os
import shutil
import sys
from collections.abc import Iterator

from reconverge.clusters import kind, kind_records
from reconverge.images import engine
from reconverge.programs import cache, go, nft
from reconverge.sandbox import leftovers
from reconverge.sandbox.sandbox import why_no_node

# The bundled targets, with Go's own caches.
_ROOM = 15 * 2**30


def _findings() -> Iterator[tuple[bool, str, str]]:
    yield _cache()
    found = go.users_own()
    yield True, "Go", str(found) if found else "none that is new enough; ours will be fetched"
    if sys.platform in ("linux", "darwin"):
        yield True, "embedded", "runs targets that need no pods"
    else:
        yield False, "embedded", "needs Linux or macOS. On Windows, use WSL 2."
    if reason := why_no_node() or nft.why_not():
        yield False, "embedded node", f"{reason}. Targets that need pods can run on kind."
    else:
        yield True, "embedded node", "runs targets that need pods"
    if reason := engine.why_none():
        yield False, "kind", reason
    else:
        yield True, "kind", f"on {engine.find().name}, up to {kind.capacity()} clusters at once"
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
    free = shutil.disk_usage(nearest).free
    text = f"{root}, {free / 2**30:.0f} GB free"
    if free < _ROOM:
        text += (
            f". The bundled targets take {_ROOM // 2**30} GB: free some, or set RECONVERGE_CACHE."
        )
    return free >= _ROOM, "cache", text


def run(_: argparse.Namespace) -> int:
    """Return 3 if no trial could run here."""
    findings = list(_findings())
    for good, subject, text in findings:
        print(f"{'ok' if good else 'NO':<3} {subject:<14} {text}")
    return 0 if any(good for good, subject, _ in findings if subject in ("embedded", "kind")) else 3
