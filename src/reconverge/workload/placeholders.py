"""Fill in {namespace}, {registry} and the like. Other braces, as in JSONPath, are left alone."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, ValidationInfo

from reconverge.base.documents import Texts, folder_of
from reconverge.base.errors import BadInputError, unknown
from reconverge.base.files import shown
from reconverge.kube import manifests

T = TypeVar("T")

# ${namespace} and {{namespace}} belong to a shell or to a template.
_PLACEHOLDER = re.compile(
    r"(?<![${])\{(namespace|kubeconfig|registry|port|build|go:[^{}\s]+|service:[a-z0-9-]+)\}"
)
GENERATED = "{generated}/"
"""How the name of a manifest begins if `build` writes it beside the target file."""


def fill(value: T, values: Mapping[str, str]) -> T:
    """Fill every string in some JSON data."""

    def one(found: re.Match[str]) -> str:
        if found[1].startswith("service:") and found[1] not in values:
            # In a target with no services, such text is its own.
            known = [key.removeprefix("service:") for key in values if key.startswith("service:")]
            if not known:
                return found[0]
            raise BadInputError(
                f"{found[0]}: {unknown('service', found[1].partition(':')[2], known)}"
            )
        if found[1] not in values:
            raise BadInputError(
                f"{found[0]} names no module of this version's `go:` programs, "
                "or of a go.mod beside the target file."
            )
        return values[found[1]]

    def walk(item: Any) -> Any:
        if isinstance(item, str):
            return _PLACEHOLDER.sub(one, item) if "{" in item else item
        if isinstance(item, dict):
            return {key: walk(child) for key, child in item.items()}
        return [walk(child) for child in item] if isinstance(item, list | tuple) else item

    filled: T = walk(value)
    return filled


def go_modules_in(text: str) -> set[str]:
    """The MODULE of each {go:MODULE}."""
    return {
        name.removeprefix("go:") for name in _PLACEHOLDER.findall(text) if name.startswith("go:")
    }


def check_manifests(names: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
    """Read the files that can be read before a cluster starts, so that a mistake shows early."""
    folder = folder_of(info)
    for name in names:
        if folder and not _PLACEHOLDER.search(name) and not name.startswith(GENERATED):
            if not (folder / name).exists():
                raise ValueError(f"{shown(folder / name)} does not exist. Correct the path")
            manifests.read(folder / name)
    return names


ManifestFiles = Annotated[Texts, AfterValidator(check_manifests)]


def read_manifests(
    folder: Path, names: tuple[str, ...], values: Mapping[str, str], *, literal: bool
) -> list[dict[str, Any]]:
    """With `literal`, placeholders are filled in only in the files' names."""
    paths = (folder / fill(name.removeprefix(GENERATED), values) for name in names)
    found = [obj for path in paths for obj in manifests.read(path)]
    return found if literal else fill(found, values)
