"""What a chart's files show before it is rendered."""

import functools
import io
import json
import os
import re
import tarfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from reconverge.base import yaml_loader
from reconverge.base.errors import BadInputError
from reconverge.base.files import shown
from reconverge.base.memory import until_an_edit

_ABOUT = "Chart.yaml"
_OF_ANY_CHART = r"(charts/[^/]+/)*"
_TEMPLATE = re.compile(rf"{_OF_ANY_CHART}templates/")
_CRD = re.compile(rf"{_OF_ANY_CHART}crds/")
_PACKED = re.compile(rf"{_OF_ANY_CHART}charts/[^/]+\.tgz")
_SETTINGS = re.compile(rf"{_OF_ANY_CHART}((Chart|requirements|values)\.yaml|\.helmignore)")
_QUESTION = re.compile(rb"\blookup\b|\bCapabilities\b|\bkubeVersion\b")


@until_an_edit
@functools.cache
def asks_the_cluster(chart: Path) -> bool:
    """Whether what it renders, or whether it renders at all, may depend on the cluster."""
    return any(_QUESTION.search(text) for name, text in _files(chart) if not _CRD.match(name))


@until_an_edit
@functools.cache
def templates(chart: Path) -> list[str]:
    """The names of its own templates, within their folder."""
    names = (name for name, _ in _files(chart) if name.startswith("templates/"))
    return [name.removeprefix("templates/") for name in names]


def copy_without_templates(chart: Path, copy: Path) -> None:
    """Write a chart that has the same `crds/` and subcharts, and that suits any cluster."""
    for name, content in _files(chart):
        if not _TEMPLATE.match(name):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            (copy / name).write_bytes(
                _for_any_release(chart, content) if name == _ABOUT else content
            )


def _for_any_release(chart: Path, content: bytes) -> bytes:
    about = yaml_loader.load_first(chart / _ABOUT, content)
    if not isinstance(about, dict) or "kubeVersion" not in about:
        return content
    return json.dumps(about | {"kubeVersion": ""}, default=str).encode()


def _files(chart: Path) -> list[tuple[str, bytes]]:
    """The settings, templates and CRDs of a folder or an archive, and of all its subcharts."""
    try:
        found = _in_folder(chart) if chart.is_dir() else _in_archive(chart.read_bytes())
        return list(_unpacked(found))
    except (OSError, EOFError, tarfile.TarError) as error:
        raise BadInputError(
            f"{shown(chart)}: helm: it cannot be read as a chart: {error}. "
            "Give a chart's folder, or its .tgz."
        ) from None


def _matters(name: str) -> bool:
    is_in_a_folder = _TEMPLATE.match(name) or _CRD.match(name)
    return bool(is_in_a_folder or _PACKED.fullmatch(name) or _SETTINGS.fullmatch(name))


def _in_folder(chart: Path) -> Iterator[tuple[str, bytes]]:
    for folder, subfolders, files in os.walk(chart, followlinks=True):
        if Path(folder) == chart:
            subfolders[:] = {"templates", "crds", "charts"}.intersection(subfolders)
        for path in (Path(folder, file) for file in files):
            if _matters(name := path.relative_to(chart).as_posix()):
                yield name, path.read_bytes()


def _in_archive(content: bytes) -> Iterator[tuple[str, bytes]]:
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        for member in archive:
            parts = PurePosixPath(member.name).parts[1:]
            is_wanted = member.isfile() and ".." not in parts and _matters("/".join(parts))
            if is_wanted and (file := archive.extractfile(member)):
                yield "/".join(parts), file.read()


def _unpacked(files: Iterator[tuple[str, bytes]]) -> Iterator[tuple[str, bytes]]:
    for name, content in files:
        if _PACKED.fullmatch(name):
            for inner, text in _unpacked(_in_archive(content)):
                yield f"{name.removesuffix('.tgz')}/{inner}", text
        else:
            yield name, content
