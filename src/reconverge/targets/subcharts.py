"""Helm refuses a chart whose subcharts were never fetched, even if they are switched off."""

import atexit
import functools
import json
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from reconverge.base import yaml_loader
from reconverge.base.errors import BadInputError
from reconverge.base.memory import until_an_edit
from reconverge.kube.conditions import values_at


def without_unused(chart: Path, values: Mapping[str, Any]) -> Path:
    """The chart; or a copy that lacks the subcharts which are both absent and switched off."""
    path = chart / "Chart.yaml"
    try:
        about = yaml_loader.load_first(path, path.read_bytes())
        if not (listed := about.get("dependencies")):
            return chart
        defaults = chart / "values.yaml"
        given = [values]
        if defaults.is_file():
            given.append(yaml_loader.load_first(defaults, defaults.read_bytes()))
        kept = [
            dependency
            for dependency in listed
            if any(chart.glob(f"charts/{dependency['name']}*")) or not _is_off(dependency, given)
        ]
    except (OSError, BadInputError, AttributeError, KeyError, TypeError):
        return chart  # Helm says what is wrong with it.
    changed = json.dumps(about | {"dependencies": kept}, default=str)
    return chart if kept == listed else _copy(chart, changed)


def _is_off(dependency: Mapping[str, Any], given: list[Any]) -> bool:
    """As in Helm, the first condition that is set decides. Otherwise one true tag is enough."""
    paths = [path.strip().split(".") for path in dependency.get("condition", "").split(",") if path]
    for path in paths:
        if (is_on := _switch(path, given)) is not None:
            return not is_on
    tags = {_switch(["tags", tag], given) for tag in dependency.get("tags") or ()}
    return False in tags and True not in tags


def _switch(keys: list[str], given: list[Any]) -> bool | None:
    """The first value that is given for a key. None unless that is a boolean."""
    path = "".join(f"['{key}']" for key in keys)
    found = next((value for values in given for value in values_at(path, values or {})), None)
    return found if isinstance(found, bool) else None


@until_an_edit
@functools.cache
def _copy(chart: Path, about: str) -> Path:
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    copy = Path(folder, chart.name)
    shutil.copytree(chart, copy, copy_function=shutil.copyfile)
    (copy / "Chart.yaml").write_text(about, encoding="utf-8")
    return copy
