"""The test suites that a project already has, and that could be workloads."""

import re
from collections.abc import Iterator
from pathlib import Path

from reconverge.scaffold.tree import Tree

_END_TO_END = re.compile(r"e2e|end.to.end|integration|acceptance")
_MOST = 3


def of(tree: Tree) -> dict[str, dict[str, str]]:
    """The keys of a `suite` step, by a name for its workload."""
    found: dict[str, list[Path]] = {}
    for runner, folder in _folders(tree):
        if not any(folder.is_relative_to(known) for known in found.setdefault(runner, [])):
            found[runner].append(folder)
    return {
        f"{runner}-{number + 1}" if folders[1:] else runner: {
            "suite": tree.name(folder),
            "runner": runner,
        }
        for runner, folders in found.items()
        for number, folder in enumerate(folders[:_MOST])
    }


def _folders(tree: Tree) -> Iterator[tuple[str, Path]]:
    for path in tree.files:
        is_end_to_end = _END_TO_END.search(tree.name(path.parent))
        # Chainsaw and KUTTL have a folder for each test, and run all that are in the one above.
        above = path.parent.parent if path.parent != tree.root else tree.root
        if path.stem == "chainsaw-test":
            yield "chainsaw", path.parent if above == tree.root else above
        elif re.fullmatch(r"\d+-assert", path.stem) and not any(
            path.parent.glob("chainsaw-test.*")
        ):
            yield "kuttl", above
        elif is_end_to_end and path.name.endswith("_test.go") and b"RunSpecs(" in path.read_bytes():
            # A suite that starts a manager of its own would do the target's work for it.
            if b"NewManager(" not in path.read_bytes():
                yield "ginkgo", path.parent
        elif is_end_to_end and re.fullmatch(r"test_.*\.py", path.name):
            yield "pytest", path.parent
