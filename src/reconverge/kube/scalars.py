"""A YAML loader that reads unquoted scalars as kubectl does, which is not as PyYAML does."""

import json
import re
from typing import Any

import yaml

_TAG = "tag:yaml.org,2002:"
_TRUE, _FALSE = (
    "y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON",
    "n|N|no|No|NO|false|False|FALSE|off|Off|OFF",
)
# Anything else is text, such as a date, a time or a lone `=`.
_FORMS = {
    "null": "~|null|Null|NULL|",
    "merge": "<<",
    "bool": f"{_TRUE}|{_FALSE}",
    "int": r"[-+]?(0[xX][0-9a-fA-F_]+|0[oO]?[0-7_]+|0[bB][01_]+|0|[1-9][0-9_]*)",
    "float": r"[-+]?(\.[0-9]+|[0-9][0-9_]*(\.[0-9_]*)?)([eE][-+]?[0-9]+)?",
}


class Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    yaml_implicit_resolvers = {
        None: [(_TAG + tag, re.compile(f"(?:{form})$")) for tag, form in _FORMS.items()]
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[str, Any]:
        """With keys as JSON has them: the key `on` is "true"."""
        self.flatten_mapping(node)
        pairs = self.construct_pairs(node, deep)
        return {key if isinstance(key, str) else _as_key(key): value for key, value in pairs}


def _as_key(key: object) -> str:
    if isinstance(key, dict | list):
        raise ValueError("a value that begins with { needs quotes")
    return json.dumps(key)


def _integer(_: Loader, node: yaml.ScalarNode) -> int:
    digits = node.value.replace("_", "")
    return int(digits, 8 if re.fullmatch(r"[-+]?0\d+", digits) else 0)


def _float(_: Loader, node: yaml.ScalarNode) -> float:
    number = float(node.value.replace("_", ""))
    return int(number) if number.is_integer() and abs(number) < 2**63 else number


Loader.add_constructor(f"{_TAG}bool", lambda _, node: node.value in _TRUE.split("|"))
Loader.add_constructor(f"{_TAG}int", _integer)
Loader.add_constructor(f"{_TAG}float", _float)
