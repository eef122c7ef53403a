"""Read our YAML files into models. A mistake is reported with its file, line and key."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import ErrorDetails, PydanticCustomError

from reconverge.base import text
from reconverge.base.errors import BadInputError, unknown
from reconverge.base.files import shown

T = TypeVar("T")

# Aliases can make a small file expand without bound.
_MOST_NODES = 100_000
_MOST_BYTES = 2**20
# YAML 1.1 reads these as booleans. We keep them as text, and pydantic converts them for a bool key.
_WORDS = ("yes", "no", "on", "off")
_SHAPES = {
    "tuple_type": "write a list here, as in [a, b].",
    "dict_type": "write a mapping here, as in {key: value}.",
    "model_type": "write a mapping here, as in {key: value}.",
    "string_type": "write text here, in quotes if it is a number.",
}
_MERGE = "tag:yaml.org,2002:merge"


class _Float(float):
    """A YAML number that remembers its spelling, so that version 1.30 is not read as 1.3."""

    text: str


class _Int(int):
    """A YAML integer that remembers its spelling, such as 0755."""

    text: str


class Located(dict[str, Any]):
    """A mapping from a file, for a mistake in it that shows only later."""

    where = ""
    """Its file and line."""


def _as_text(value: object) -> object:
    if isinstance(value, _Float | _Int):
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

    model_config = ConfigDict(
        extra="forbid", frozen=True, populate_by_name=True, use_attribute_docstrings=True
    )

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


def syntax_error(path: Path, error: yaml.YAMLError) -> BadInputError:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        line = error.problem_mark.line + 1
        problem = error.problem or ""
        mend = "Indent with spaces" if "'\\t'" in problem else "Check its indentation and quotes"
        return BadInputError(f"{shown(path)}:{line}: not valid YAML: {problem}. {mend}.")
    reason = str(error).splitlines()[0]
    return BadInputError(f"{shown(path)}: not valid YAML: {reason}. Save it as UTF-8.")


def load(path: Path, shape: type[T]) -> T:
    """Read the one YAML document in a file as `shape`."""
    return text.parsed(path, lambda content: _parse(path, content, shape), most_bytes=_MOST_BYTES)


def _parse(path: Path, content: str, shape: type[T]) -> T:
    try:
        roots = yaml.compose_all(content, yaml.SafeLoader)
        documents = [root for root in roots if not root.tag.endswith(":null")]
        if len(documents) != 1:
            raise BadInputError(f"{shown(path)}: holds {len(documents)} YAML documents; write one.")
        data = _Reader(path).value(documents[0])
    except yaml.YAMLError as error:
        raise syntax_error(path, error) from None
    except RecursionError:
        raise BadInputError(f"{shown(path)}: an alias refers to itself. Write it out.") from None
    try:
        return TypeAdapter(shape).validate_python(data, context={"folder": path.parent})
    except ValidationError as error:
        problems = (_locate(path, documents[0], problem) for problem in error.errors())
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


class _Reader:
    """Turns YAML nodes into plain data. Keys stay as they were typed, and none may repeat."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._nodes = 0
        self._scalars = yaml.constructor.SafeConstructor()

    def value(self, node: yaml.Node) -> Any:
        self._nodes += 1
        if self._nodes > _MOST_NODES:
            raise BadInputError(
                f"{shown(self._path)}: expands to over {_MOST_NODES:,} values. Use fewer aliases."
            )
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node)
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item) for item in node.value]
        # YAML 1.1 reads 12:30 as a number to base 60, and Kubernetes does not.
        is_time = node.tag.endswith(":timestamp") or ":" in node.value
        if is_time or node.value.lower() in _WORDS:
            return node.value
        try:
            value = self._scalars.construct_object(node)
        except (ValueError, LookupError):
            where = f"{shown(self._path)}:{node.start_mark.line + 1}"
            raise BadInputError(f"{where}: {node.value!r} cannot be read. Quote it.") from None
        if type(value) is float or (type(value) is int and str(value) != node.value):
            value = _Float(value) if isinstance(value, float) else _Int(value)
            value.text = node.value
        return value

    def _mapping(self, node: yaml.MappingNode) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, child in node.value:
            where = f"{shown(self._path)}:{key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise BadInputError(f"{where}: a value that begins with {{ needs quotes.")
            if key.value in own:
                raise BadInputError(f"{where}: the key {key.value!r} is repeated. Keep one.")
            value = self.value(child)
            if key.tag != _MERGE:
                own[key.value] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise BadInputError(f"{where}: << can merge only mappings.")
                merged = source | merged
        found = Located(merged | own)
        found.where = f"{shown(self._path)}:{node.start_mark.line + 1}"
        return found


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
