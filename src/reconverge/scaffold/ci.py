"""The GitHub workflow and the make target that `init` offers."""

import json
import re
import shlex
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from reconverge.base import git
from reconverge.base.errors import BadInputError
from reconverge.base.files import shown

WORKFLOW = Path(".github", "workflows", "reconverge.yml")
_UNKNOWN_ORIGIN = "OWNER/reconverge@main  # where you got reconverge from"
_WORKFLOW = """\
name: reconverge
on:
  pull_request:
  # Pull requests are compared with this branch's run, and share its caches.
  push:
    branches: [{branch}]
  # GitHub drops a cache that has not been used for a week.
  schedule:
    - cron: 17 3 * * 1,4
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      # Optional: isolates the operator, and lets trials run in parallel.
      - run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - uses: {action}
"""
_MAKE_TARGET = """\
.PHONY: reconverge
reconverge: ## Check that the operator recovers from faults. ARGS goes to `reconverge check`.
\treconverge check . $(ARGS)
"""


def workflow(branch: str, action: str = _UNKNOWN_ORIGIN, target: str = ".") -> str:
    text = _WORKFLOW.format(branch=json.dumps(branch), action=action)
    return (
        text if target == "." else f"{text}        with:\n          target: {json.dumps(target)}\n"
    )


def add(folder: Path) -> Iterator[str]:
    """Add them for the target in a folder, and say what was done. Nothing is overwritten."""
    prefix = git.ask(folder, "rev-parse", "--show-prefix").removesuffix("\n")
    top = folder.parents[len(Path(prefix).parts) - 1] if prefix else folder
    try:
        yield _add_workflow(top, prefix.rstrip("/") or ".")
        yield _add_make_target(folder)
    except OSError as error:
        raise BadInputError(f"{error.filename}: cannot be written: {error.strerror}.") from None


def _add_workflow(top: Path, target: str) -> str:
    path = top / WORKFLOW
    if path.exists():
        return f"{shown(path)} is there already, and stays as it is."
    path.parent.mkdir(parents=True, exist_ok=True)
    action = _action()
    path.write_text(workflow(_default_branch(top), action, target), encoding="utf-8")
    advice = " In it, write who you got reconverge from for OWNER." if "OWNER" in action else ""
    return f"Wrote {shlex.quote(shown(path))}.{advice}"


def _add_make_target(folder: Path) -> str:
    names = ("GNUmakefile", "makefile", "Makefile")
    path = next((folder / name for name in names if (folder / name).exists()), folder / names[-1])
    old = path.read_bytes() if path.exists() else b""
    if re.search(rb"(?m)^reconverge\s*:", old):
        return f"{shown(path)} has a target `reconverge` already."
    with path.open("ab") as file:
        gap = b"\n" if old.endswith(b"\n") else b"\n\n"
        file.write((gap if old else b"") + _MAKE_TARGET.encode())
    return f"Added `make reconverge` to {shown(path)}."


def _default_branch(top: Path) -> str:
    remote = git.ask(top, "symbolic-ref", "--short", "refs/remotes/origin/HEAD").strip()
    local = git.ask(top, "for-each-ref", "--format=%(refname:short)", "refs/heads").split()
    usual = (name for name in ("main", "master") if name in local)
    return remote.removeprefix("origin/") or next(usual, "") or "".join(local[:1]) or "main"


def _action() -> str:
    """The very commit that is installed, if that came from GitHub."""
    origin = json.loads(metadata.distribution("reconverge").read_text("direct_url.json") or "{}")
    commit = origin.get("vcs_info", {}).get("commit_id")
    found = re.search(r"github\.com[/:]([\w.-]+/[\w.-]+?)(?:\.git)?/?$", origin.get("url", ""))
    return f"{found[1]}@{commit}" if found and commit else _UNKNOWN_ORIGIN
