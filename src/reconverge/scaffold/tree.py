"""The files of a project that say something about its operator."""

import contextlib
import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from reconverge.base.errors import BadInputError
from reconverge.kube import manifests
from reconverge.kube.resources import Object

_NOT_ITS_OWN = {"vendor", "node_modules", "site-packages", "venv", "reports", "testdata", "dist"}
_ASIDE = re.compile(r"(^|[/_.-])(tests?|e2e|hack|examples?|samples?|docs?|demos?|tools)([/_.-]|$)")
_DEPTH = 5
_LARGEST_SOURCE = 2**20


class Tree:
    def __init__(self, root: Path) -> None:
        self.root = root

    @functools.cached_property
    def files(self) -> list[Path]:
        """The shallowest first."""
        found = []
        for folder, below, names in os.walk(self.root):
            deep = len(Path(folder).relative_to(self.root).parts) >= _DEPTH
            below[:] = [n for n in below if not (deep or n.startswith(".") or n in _NOT_ITS_OWN)]
            found += [Path(folder, name) for name in names]
        return sorted(filter(Path.is_file, found), key=lambda path: (len(path.parts), path))

    @functools.cached_property
    def manifests(self) -> dict[Path, list[Object]]:
        found = {}
        for path in self.files:
            # Most of a project's YAML is something else, such as a template or a patch.
            with contextlib.suppress(BadInputError):
                if path.suffix.lower() in manifests.SUFFIXES and not self._is_template(path):
                    found[path] = manifests.read(path)
        return found

    def sources(self, *suffixes: str) -> Iterator[tuple[Path, str]]:
        """Source files with their text, without tests."""
        for path in self.files:
            test = path.stem.startswith("test_") or path.stem.endswith("_test")
            if path.suffix in suffixes and not test and path.stat().st_size < _LARGEST_SOURCE:
                yield path, path.read_text(encoding="utf-8", errors="replace")

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def is_aside(self, path: Path) -> bool:
        """Whether its path says that it is a test, an example or the like."""
        return bool(_ASIDE.search(self.name(path)))

    def _is_template(self, path: Path) -> bool:
        folders = (parent for parent in path.parents if parent.name == "templates")
        return any(folder.with_name("Chart.yaml").is_file() for folder in folders)
