"""Read the JSON files that a run saves. Each has a format number."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from reconverge.base.errors import BadInputError
from reconverge.base.files import shown

M = TypeVar("M", bound=BaseModel)


def refuse_if_newer(path: Path, data: object, newest: int) -> None:
    number = data.get("format") if isinstance(data, dict) else None
    if isinstance(number, int) and number > newest:
        raise BadInputError(
            f"{shown(path)}: has format {number}, and this release reads up to {newest}. "
            "Upgrade reconverge."
        )


def read(path: Path, shape: type[M], newest: int = 1) -> M:
    try:
        data = json.loads(path.read_bytes())
        refuse_if_newer(path, data, newest)
        return shape.model_validate(data)
    except OSError as error:
        raise BadInputError(
            f"{shown(path)}: cannot be read: {error.strerror}. Name the folder of a run."
        ) from None
    except ValidationError as error:
        first = error.errors()[0]
        reason = f"{'.'.join(map(str, first['loc'])) or 'it'}: {first['msg']}"
    except (ValueError, RecursionError) as error:
        reason = str(error)
    raise BadInputError(f"{shown(path)}: is damaged ({reason}). Copy it again, or repeat the run.")
