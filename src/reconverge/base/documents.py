"""Read our YAML files into models. A mistake is reported with its file, line and key."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetJsonSchemaHandler,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, ErrorDetails, PydanticCustomError

from reconverge.base import docstrings, text, yaml_loader
from reconverge.base.errors import BadInputError, unknown
from reconverge.base.files import shown

T = TypeVar("T")

# Aliases can make a small file expand without bound.
_MOST_VALUES = 100_000
_MOST_BYTES = 2**20
_SHAPES = {
    "tuple_type": "write a list here, as in [a, b].",
    "dict_type": "write a mapping here, as in {key: value}.",
    "model_type": "write a mapping here, as in {key: value}.",
    "string_type": "write text here, in quotes if it is a number.",
}


def _as_text(value: object) -> object:
    if isinstance(value, yaml_loader.SpeltFloat | yaml_loader.SpeltInt):
        return value.text
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int) else value


def _as_number(value: object) -> object:
    return int(value) if isinstance(value, str) and value.isdecimal() else value


def as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


Text = Annotated[str, BeforeValidator(_as_text, json_schema_input_type=str | float | bool)]
NUMERAL = BeforeValidator(_as_number)
"""Lets a choice among numbers be written in quotes."""
Texts = Annotated[
    tuple[Text, ...], BeforeValidator(as_list, json_schema_input_type=Text | list[Text])
]


def mistake(message: str, *, at: Sequence[int | str]) -> ValueError:
    """An error for a validator to raise about a nested key, so that the message has its line."""
    return PydanticCustomError("below", "{message}", {"at": at, "message": message})


class Model(BaseModel):
    """A part of a file. It refuses keys that it does not know, and suggests the nearest."""

    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True)

    @classmethod
    def __get_pydantic_json_schema__(
        cls, core_schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        schema = handler(core_schema)
        properties = handler.resolve_ref_schema(schema).get("properties", {})
        for name, field in cls.model_fields.items():
            if (text := docstrings.of_field(cls, name)) and (field.alias or name) in properties:
                properties[field.alias or name]["description"] = text
        return schema

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any, info: ValidationInfo) -> Any:
        if not isinstance(data, dict):
            return data
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data:
            # A file must use a field's alias, such as `for`. Python callers may use its name too.
            if key not in keys and (info.context or key not in cls.model_fields):
                raise mistake(unknown("key", key, keys), at=(key,))
        # A key with nothing after it counts as left out.
        return {key: value for key, value in data.items() if value is not None}


def one_of_several(name: str) -> WithJsonSchema:
    """Marks a value whose own keys say which model reads it, for the JSON Schema."""
    return WithJsonSchema({"x-one-of": name})


def folder_of(info: ValidationInfo) -> Path | None:
    """The folder of the file that is being read, if the model comes from a file."""
    return info.context["folder"] if info.context else None


def load(path: Path, shape: type[T]) -> T:
    """Read the one YAML document in a file as `shape`."""
    return text.parsed(path, lambda content: parse(path, content, shape), most_bytes=_MOST_BYTES)


def parse(path: Path, content: str, shape: type[T]) -> T:
    """Like `load`, for the content that such a file would have."""
    documents = list(yaml_loader.load_all(path, content, as_kubectl=False))
    if len(documents) != 1:
        raise BadInputError(f"{shown(path)}: holds {len(documents)} YAML documents; write one.")
    data, root = documents[0]
    try:
        yaml_loader.check_size(data, _MOST_VALUES)
    except ValueError as error:
        raise BadInputError(f"{shown(path)}: {error}.") from None
    try:
        return TypeAdapter(shape).validate_python(data, context={"folder": path.parent})
    except ValidationError as error:
        problems = (_locate(path, root, problem) for problem in error.errors())
        raise BadInputError("\n".join(dict.fromkeys(problems))) from None


def build(shape: type[T], data: object, caller: str) -> T:
    """Check arguments from Python as a file's keys are checked."""
    try:
        return TypeAdapter(shape).validate_python(data)
    except ValidationError as error:
        reasons = (
            ": ".join(filter(None, (".".join(map(str, p["loc"])), _reason_of(p))))
            for p in error.errors()
        )
        raise BadInputError(f"{caller}: {' '.join(reasons)}") from None


def _reason_of(problem: ErrorDetails) -> str:
    if problem["type"] == "missing":
        return f"the key {problem['loc'][-1]!r} is missing. Add it."
    said = problem["msg"].removeprefix("Value error, ").rstrip(".") + "."
    return _SHAPES.get(problem["type"], said)


def _locate(path: Path, root: yaml.Node, problem: ErrorDetails) -> str:
    steps = (*problem["loc"], *problem.get("ctx", {}).get("at", ()))
    node, line, keys = root, root.start_mark.line, ""
    for step in steps:
        if isinstance(node, yaml.SequenceNode) and isinstance(step, int):
            node = node.value[step]
            line, keys = node.start_mark.line, f"{keys}[{step}]"
        elif isinstance(node, yaml.MappingNode):
            for key, child in node.value:
                if key.value == step:
                    node, line, keys = child, key.start_mark.line, f"{keys}.{step}"
                    break
    where = f" {keys.lstrip('.')}:" if keys else ""
    is_empty = problem["type"] == "missing" and node.tag.endswith(":null")
    reason = "has no value. Give it one." if is_empty else _reason_of(problem)
    return f"{shown(path)}:{line + 1}:{where} {reason}"
