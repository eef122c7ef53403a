"""Read Kubernetes manifests as kubectl would."""

import copy
import functools
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from reconverge.base import documents
from reconverge.base.errors import BadInputError
from reconverge.base.files import shown
from reconverge.kube.resources import Object
from reconverge.tools import programs

_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_SUFFIXES = (".yaml", ".yml", ".json")


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """To Kubernetes, a date and a lone `=` are strings."""


for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def read(path: Path) -> list[Object]:
    """The objects in a file, a kustomization, or the files of a folder."""
    if any((path / name).is_file() for name in _KUSTOMIZATIONS):
        done = subprocess.run(
            [programs.kubectl(), "kustomize", path], capture_output=True, check=False
        )
        if done.returncode:
            raise BadInputError(
                f"{shown(path)}: kustomize refused it: {done.stderr.decode().strip()}"
            )
        return parse(path, done.stdout)
    files = [path]
    if path.is_dir():
        files = sorted(file for file in path.iterdir() if file.suffix in _SUFFIXES)
    found = [obj for file in files for obj in parse(file, documents.read_bytes(file))]
    if not found:
        raise BadInputError(f"{shown(path)}: holds no Kubernetes object.")
    return found


def check(manifest: Any) -> None:
    """Raise ValueError unless this says what it is and what it is called."""
    if not isinstance(manifest, dict):
        raise ValueError("a manifest is a mapping with apiVersion, kind and metadata")
    for key in ("apiVersion", "kind", "metadata"):
        if not manifest.get(key):
            raise ValueError(f"a manifest has no {key!r}. Add it")
    if not {"name", "generateName"} & set(manifest["metadata"]):
        raise ValueError(f"a {manifest['kind']} has no 'metadata.name'. Add it")


def parse(source: Path, content: bytes) -> list[Object]:
    return copy.deepcopy(_parse(source, content))


@functools.lru_cache(maxsize=256)
def _parse(path: Path, content: bytes) -> list[Object]:
    try:
        return [obj for doc in yaml.load_all(content, _Loader) for obj in _flatten(doc)]
    except yaml.YAMLError as error:
        raise documents.syntax_error(path, error) from None
    except ValueError as error:
        raise BadInputError(f"{shown(path)}: {error}.") from None


def _flatten(document: Any) -> Iterator[Object]:
    if isinstance(document, dict) and document.get("kind") == "List":
        for item in document.get("items") or ():
            yield from _flatten(item)
    elif document is not None:
        check(document)
        yield document
