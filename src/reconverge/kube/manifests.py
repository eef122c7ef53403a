"""Read Kubernetes manifests as kubectl would. Callers share the objects, so they change none."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from reconverge.base import command, text, yaml_loader
from reconverge.base.errors import BadInputError
from reconverge.base.files import shown
from reconverge.base.memory import until_an_edit
from reconverge.kube.resources import Object
from reconverge.programs import pinned

_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
SUFFIXES = (".yaml", ".yml", ".json")
# The CRDs of a large operator come to about 10 MB.
_MOST_BYTES = 32 * 2**20
_MOST_VALUES = 1_000_000
_MOST_OBJECTS = 20_000


def read(path: Path) -> list[Object]:
    """The objects in a file, a kustomization, or the files of a folder."""
    if any((path / name).is_file() for name in _KUSTOMIZATIONS):
        return _kustomized(path)
    files = [path]
    if path.is_dir():
        files = sorted(file for file in path.iterdir() if file.suffix.lower() in SUFFIXES)
    found = [
        obj
        for file in files
        for obj in text.parsed(file, functools.partial(parse, file), most_bytes=_MOST_BYTES)
    ]
    if not found:
        raise BadInputError(f"{shown(path)}: holds no Kubernetes object.")
    if len(found) > _MOST_OBJECTS:
        raise BadInputError(
            f"{shown(path)}: holds {len(found):,} objects, and a trial takes up to "
            f"{_MOST_OBJECTS:,}. A few of each kind show the same bugs."
        )
    return found


def check(manifest: Any) -> None:
    """Raise ValueError unless this says what it is and what it is called."""
    if not isinstance(manifest, dict):
        raise ValueError("a manifest is a mapping with apiVersion, kind and metadata")
    for key in ("apiVersion", "kind", "metadata"):
        if not manifest.get(key):
            raise ValueError(f"a manifest has no {key!r}. Add it")
    if not isinstance(manifest["apiVersion"], str) or not isinstance(manifest["kind"], str):
        raise ValueError("apiVersion and kind are text. Write them as in `v1` and `ConfigMap`")
    if manifest["apiVersion"] == "apiextensions.k8s.io/v1beta1":
        raise ValueError("Kubernetes no longer serves a v1beta1 CRD. Convert it to v1")
    if not isinstance(manifest["metadata"], dict) or not {"name", "generateName"} & set(
        manifest["metadata"]
    ):
        raise ValueError(f"a {manifest['kind']} has no 'metadata.name'. Add it")


@until_an_edit
@functools.lru_cache(maxsize=16)
def _kustomized(folder: Path) -> list[Object]:
    def refusal(said: str) -> Exception:
        return BadInputError(f"{shown(folder)}: kustomize refused it: {said}")

    return parse(folder, command.output([pinned.kubectl(), "kustomize", folder], refusal))


@functools.lru_cache(maxsize=256)
def parse(path: Path, content: bytes | str) -> list[Object]:
    """The objects in some YAML. `path` is for messages."""
    found: list[Object] = []
    for document in yaml_loader.load_all(path, content, as_kubectl=True):
        try:
            found += _flatten(document.value)
        except ValueError as error:
            raise BadInputError(f"{shown(path)}:{document.line}: {error}.") from None
    return found


def _flatten(document: Any) -> Iterator[Object]:
    if (
        isinstance(document, dict)
        and str(document.get("kind")).endswith("List")
        and "items" in document
    ):
        for item in document.get("items") or ():
            yield from _flatten(item)
    elif document is not None:
        check(document)
        yaml_loader.check_size(document, _MOST_VALUES)
        yield document
