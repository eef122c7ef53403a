"""Have Go compile its standard library with our additions. No file on disk is changed."""

import contextlib
import json
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from reconverge.base import progress
from reconverge.programs.instrumentation import standard_library

QUESTION = ("env", "-json", "GOROOT", "GOMODCACHE", "GOFLAGS", "GOVERSION")
"""Ask `go` this in the module's folder, since the module may choose another toolchain."""


@dataclass(frozen=True)
class Overlay:
    go: Path
    """The program to build with."""
    variables: dict[str, str]
    flag: str = ""
    """What to add to GOFLAGS. Empty if there is no overlay."""
    usual_flags: str = ""
    """What GOFLAGS holds without that."""
    saves_counters: bool = False

    def coverage_flags(self, modules: Sequence[str]) -> list[str]:
        """For a build alone. With `go list`, they would show a generator altered sources."""
        if not self.saves_counters or not modules:
            return []
        packages = ",".join(f"{module}/..." for module in modules)
        return ["-covermode=atomic", f"-coverpkg={packages}"]


@contextlib.contextmanager
def made_for(go: Path, answer: str) -> Iterator[Overlay]:
    """`answer` is that of `go` to QUESTION. If there can be no overlay, it says why and is empty.

    Go's cache goes by an overlay's content and not its place, so a later build compiles no more.
    """
    settings = json.loads(answer)
    root = Path(settings["GOROOT"])
    changes = standard_library.Changes(root, _minor_version(settings["GOVERSION"]))
    if reason := _why_not(settings, changes):
        progress.say(f"the build is not instrumented, since {reason}")
        yield Overlay(go, {})
        return
    saves_counters = changes.save_counters()
    if not saves_counters:
        progress.say(f"there is no coverage with {settings['GOVERSION']}")
    if not changes.free_the_clock():
        progress.say(f"reconverge cannot move the clock of {settings['GOVERSION']}")
    with tempfile.TemporaryDirectory(prefix="reconverge-overlay-") as name:
        folder, variables = Path(name), {}
        if root.is_relative_to(settings["GOMODCACHE"]):
            # Go refuses an overlay in its module cache, where it keeps the toolchains that it
            # fetches. It goes by the path alone, so it takes the same files through a link.
            (folder / "root").symlink_to(root)
            root = folder / "root"
            go, variables = root / "bin/go", {"GOROOT": str(root)}
        replaced, listing = {}, folder / "overlay.json"
        for file, text in changes.files.items():
            copy = folder / file.replace("/", "_")
            copy.write_text(text, encoding="utf-8")
            replaced[str(root / "src" / file)] = str(copy)
        listing.write_text(json.dumps({"Replace": replaced}))
        flag = f"'-overlay={listing}'" if " " in name else f"-overlay={listing}"
        yield Overlay(go, variables, flag, settings["GOFLAGS"], saves_counters)


def _minor_version(version: str) -> int:
    found = re.search(r"go1\.(\d+)", version)
    return int(found[1]) if found else 0


def _why_not(settings: Mapping[str, str], changes: standard_library.Changes) -> str | None:
    if "-overlay" in settings["GOFLAGS"]:
        return "GOFLAGS names an overlay of your own"
    # GOVERSION and overlays both came with Go 1.16.
    if not settings["GOVERSION"]:
        return "its Go is older than 1.16"
    if not changes.name_call_sites():
        return f"reconverge does not know the net/http of {settings['GOVERSION']}"
    return None
