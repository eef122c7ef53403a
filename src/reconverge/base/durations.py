"""Durations as people write them for Kubernetes: 30, 30s, 300ms, 1m30s."""

import math
import re
from typing import Annotated

from pydantic import BeforeValidator

_UNITS = {"ms": 0.001, "s": 1.0, "m": 60.0, "h": 3600.0}
_NUMBER = r"\d+(?:\.\d+)?"
_PART = re.compile(rf"({_NUMBER}) ?(ms|s|m|h)")


def seconds(value: object) -> float:
    """Read a duration. A bare number counts seconds."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        if math.isfinite(value) and value >= 0:
            return float(value)
    elif isinstance(value, str):
        text = value.strip()
        if re.fullmatch(_NUMBER, text):
            return float(text)
        if text and not _PART.sub("", text).strip():
            return sum(float(number) * _UNITS[unit] for number, unit in _PART.findall(text))
    raise ValueError(f"{value!r} is not a duration. Write one such as 30s, 300ms or 1m30s")


Duration = Annotated[float, BeforeValidator(seconds, json_schema_input_type=float | str)]
