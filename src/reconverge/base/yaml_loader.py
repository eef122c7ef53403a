"""The one YAML loader. It reads reconverge's own files and, with `as_kubectl`, Kubernetes'.

The two differ in what an unquoted word means. kubectl reads `on` as true and `1.30` as 1.3. In a
target file they stay as they were typed, since they are mostly names and versions there.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from reconverge.base.errors import BadInputError
from reconverge.base.files import shown

_TAG = "tag:yaml.org,2002:"
_TRUE = "y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON"
_FALSE = "n|N|no|No|NO|false|False|FALSE|off|Off|OFF"
# To kubectl anything else is text, such as a date, a time or a lone `=`.
_KUBECTL_FORMS = {
    "null": "~|null|Null|NULL|",
    "merge": "<<",
    "bool": f"{_TRUE}|{_FALSE}",
    "int": r"[-+]?(0[xX][0-9a-fA-F_]+|0[oO]?[0-7_]+|0[bB][01_]+|0|[1-9][0-9_]*)",
    "float": r"[-+]?(\.[0-9]+|[0-9][0-9_]*(\.[0-9_]*)?)([eE][-+]?[0-9]+)?",
}
# YAML 1.1 reads these as booleans. We keep them as text, and pydantic converts them for a bool key.
_WORDS = ("yes", "no", "on", "off")


class SpeltFloat(float):
    """A YAML number that remembers its spelling, so that version 1.30 is not read as 1.3."""

    text: str


class SpeltInt(int):
    """A YAML integer that remembers its spelling, such as 0755."""

    text: str


class Located(dict[str, Any]):
    """A mapping from a file, for a mistake in it that shows only later."""

    where = ""
    """Its file and line."""


class Document(NamedTuple):
    value: Any
    node: yaml.Node

    @property
    def line(self) -> int:
        return int(self.node.start_mark.line) + 1


class _KubectlParser(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    yaml_implicit_resolvers = {
        None: [(_TAG + tag, re.compile(f"(?:{form})$")) for tag, form in _KUBECTL_FORMS.items()]
    }


def load_all(path: Path, content: str | bytes, *, as_kubectl: bool) -> Iterator[Document]:
    """Each document that is not empty. `path` is for messages. Aliases share their value."""
    try:
        for node in yaml.compose_all(content, _KubectlParser if as_kubectl else yaml.SafeLoader):
            if node.tag != f"{_TAG}null":
                yield Document(_Converter(path, as_kubectl=as_kubectl).value(node), node)
    except yaml.YAMLError as error:
        raise _syntax_error(path, content, error) from None
    except RecursionError:
        raise BadInputError(f"{shown(path)}: is nested too deeply. Flatten it.") from None


def load_first(path: Path, content: str | bytes) -> Any:
    """The first document as Kubernetes' tools read it, or None if there is no document."""
    return next((document.value for document in load_all(path, content, as_kubectl=True)), None)


def check_size(value: Any, most_values: int) -> None:
    """Raise ValueError if a value is too large once its aliases are written out."""
    sizes: dict[int, int] = {}

    def size_of(part: Any) -> int:
        if not isinstance(part, dict | list):
            return 1
        if id(part) not in sizes:
            children = part.values() if isinstance(part, dict) else part
            sizes[id(part)] = 1 + sum(map(size_of, children))
        return sizes[id(part)]

    if size_of(value) > most_values:
        raise ValueError(f"expands to over {most_values:,} values. Use fewer aliases")


def _syntax_error(path: Path, content: str | bytes, error: yaml.YAMLError) -> BadInputError:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        line = error.problem_mark.line + 1
        problem = error.problem or ""
        text = content if isinstance(content, str) else content.decode(errors="replace")
        has_a_tab = any("\t" in faulty for faulty in text.split("\n")[line - 1 : line])
        fix = "Indent with spaces" if has_a_tab else "Check its indentation and quotes"
        return BadInputError(f"{shown(path)}:{line}: not valid YAML: {problem}. {fix}.")
    reason = str(error).splitlines()[0]
    return BadInputError(f"{shown(path)}: not valid YAML: {reason}. Save it as UTF-8.")


class _Converter:
    """Turns the nodes of one document into plain data."""

    def __init__(self, path: Path, *, as_kubectl: bool) -> None:
        self._file = shown(path)
        self._as_kubectl = as_kubectl
        self._standard = yaml.constructor.SafeConstructor()
        self._entered: set[yaml.Node] = set()
        self._converted: dict[yaml.Node, Any] = {}

    def value(self, node: yaml.Node) -> Any:
        if isinstance(node, yaml.ScalarNode):
            return self._scalar(node)
        if node in self._converted:
            return self._converted[node]
        if node in self._entered:
            raise self._mistake(node, "an alias refers to itself. Write it out.")
        self._entered.add(node)
        if isinstance(node, yaml.MappingNode):
            self._converted[node] = self._mapping(node)
        else:
            self._converted[node] = [self.value(item) for item in node.value]
        return self._converted[node]

    def _scalar(self, node: yaml.ScalarNode) -> Any:
        if node.tag == f"{_TAG}str":
            return node.value
        try:
            return self._to_kubectl(node) if self._as_kubectl else self._as_typed(node)
        except (ValueError, LookupError):
            raise self._mistake(node, f"{node.value!r} cannot be read. Quote it.") from None

    def _to_kubectl(self, node: yaml.ScalarNode) -> Any:
        digits = node.value.replace("_", "")
        if node.tag == f"{_TAG}bool":
            return node.value in _TRUE.split("|")
        if node.tag == f"{_TAG}int":
            return int(digits, 8 if re.fullmatch(r"[-+]?0\d+", digits) else 0)
        if node.tag == f"{_TAG}float":
            number = float(digits)
            return int(number) if number.is_integer() and abs(number) < 2**63 else number
        return self._standard.construct_object(node)

    def _as_typed(self, node: yaml.ScalarNode) -> Any:
        # YAML 1.1 reads 12:30 as a number to base 60, and Kubernetes does not.
        is_time = node.tag == f"{_TAG}timestamp" or ":" in node.value
        if is_time or node.value.lower() in _WORDS:
            return node.value
        value = self._standard.construct_object(node)
        if type(value) is float or (type(value) is int and str(value) != node.value):
            value = SpeltFloat(value) if isinstance(value, float) else SpeltInt(value)
            value.text = node.value
        return value

    def _mapping(self, node: yaml.MappingNode) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, child in node.value:
            value = self.value(child)
            if key.tag == f"{_TAG}merge":
                for source in value if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        raise self._mistake(key, "<< can merge only mappings.")
                    merged = source | merged
                continue
            name = self._key(key)
            # kubectl takes the last value of a repeated key.
            if name in own and not self._as_kubectl:
                raise self._mistake(key, f"the key {name!r} is repeated. Keep one.")
            own[name] = value
        if self._as_kubectl:
            return merged | own
        located = Located(merged | own)
        located.where = self._place_of(node)
        return located

    def _key(self, node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode):
            raise self._mistake(node, "a value that begins with { needs quotes.")
        if not self._as_kubectl:
            return str(node.value)
        # kubectl converts to JSON, in which the key `on` becomes "true".
        key = self._scalar(node)
        return key if isinstance(key, str) else json.dumps(key, default=str)

    def _place_of(self, node: yaml.Node) -> str:
        return f"{self._file}:{node.start_mark.line + 1}"

    def _mistake(self, node: yaml.Node, message: str) -> BadInputError:
        return BadInputError(f"{self._place_of(node)}: {message}")
