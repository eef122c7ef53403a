"""The files of a project that say something about its operator."""

import contextlib
import functools
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from reconverge.base.errors import BadInputError
from reconverge.base.files import shown
from reconverge.kube import manifests
from reconverge.kube.resources import Object

_NOT_ITS_OWN = {"vendor", "node_modules", "site-packages", "venv", "reports", "dist"}
_ASIDE = re.compile(
    r"(^|[/_.-])(tests?|testdata|e2e|hack|examples?|samples?|docs?|demos?|tools)([/_.-]|$)"
)
# What Maven, Gradle and Cargo write beside their own files.
_OUTPUTS = {"pom.xml": "target", "Cargo.toml": "target"} | dict.fromkeys(
    ("build.gradle", "build.gradle.kts"), "build"
)
CODE = (".go", ".py", ".rs", ".java", ".kt")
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
            parts = Path(folder).relative_to(self.root).parts
            # Java has a folder for each word of a package's name.
            deep = len(parts) >= _DEPTH and "src" not in parts
            left_out = _NOT_ITS_OWN | {_OUTPUTS[name] for name in names if name in _OUTPUTS}
            below[:] = [n for n in below if not (deep or n.startswith(".") or n in left_out)]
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

    def named(self, *patterns: str) -> list[Path]:
        """The files with such a name. Those of tests and examples come last."""
        found = (path for path in self.files if any(map(path.match, patterns)))
        return sorted(found, key=self.is_aside)

    def sources(self, *suffixes: str) -> Iterator[tuple[Path, str]]:
        """Source files with their text, without tests."""
        for path in self.files:
            if path.suffix in suffixes and not is_a_test(path):
                yield path, text_of(path)

    @functools.cached_property
    def own_code(self) -> str:
        return "\n".join(code for path, code in self.sources(*CODE) if not self.is_aside(path))

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def is_aside(self, path: Path) -> bool:
        """Whether its path says that it is a test, an example or the like."""
        # A Java package may well be called `example`.
        return bool(_ASIDE.search(re.sub(r"src/main/(java|kotlin)/.*", "", self.name(path))))

    def _is_template(self, path: Path) -> bool:
        folders = (parent for parent in path.parents if parent.name == "templates")
        return any(folder.with_name("Chart.yaml").is_file() for folder in folders)


def is_a_test(path: Path) -> bool:
    return path.stem.startswith("test_") or path.stem.endswith(("_test", "Test", "IT"))


def text_of(path: Path) -> str:
    """Empty if there is no such file, or if it is too large to have been written by a person."""
    if not path.is_file() or path.stat().st_size > _LARGEST_SOURCE:
        return ""
    return path.read_text(encoding="utf-8-sig", errors="replace")


def toml_of(path: Path) -> dict[str, Any]:
    """Empty if there is no such file."""
    try:
        return tomllib.loads(text_of(path))
    except tomllib.TOMLDecodeError as error:
        raise BadInputError(f"{shown(path)}: is not TOML: {error}. Correct it.") from None
