"""The objects that a project quotes: in its Markdown, and in the strings of its tests."""

import contextlib
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from reconverge.base import yaml_loader
from reconverge.base.errors import BadInputError
from reconverge.kube.resources import Object
from reconverge.scaffold.tree import CODE, Tree, is_a_test, text_of

_FENCED = re.compile(r"(?ms)^[ \t]*```[^\n]*\n(.*?)^[ \t]*```")
_LITERAL = re.compile(r'(?s)`([^`]*)`|"""(.*?)"""')
# What is around an object that is piped to kubectl, or stands for the lines that are left out.
_NOT_YAML = re.compile(r"(?m)^(.*<<-? ?['\"]?EOF.*|EOF.*|\s*(\.\.\.|…)\s*)$")
_TEMPLATED = re.compile(r"%[sdvq]|\{\{|\$\{")
# A name that is left for the reader to fill in.
_OPEN_NAME = re.compile(r"(?m)^(\s*(?:name|namespace): )<[\w -]+>$")
_MOST_VALUES = 5000


def of(tree: Tree) -> Iterator[tuple[Path, Object]]:
    """Each has a kind and metadata. It may lack all else, as a part of an object does."""
    for path in tree.files:
        if path.suffix in (".md", ".mdx"):
            blocks = _FENCED.findall(text_of(path))
        elif path.suffix in CODE and is_a_test(path):
            literals = map("".join, _LITERAL.findall(text_of(path)))
            blocks = [text for text in literals if not _TEMPLATED.search(text)]
        else:
            continue
        for block in (block for block in blocks if "kind:" in block):
            yield from ((path, obj) for obj in _objects_in(path, block))


def _objects_in(path: Path, block: str) -> Iterator[Object]:
    text = _OPEN_NAME.sub(r"\1sample", _NOT_YAML.sub("", textwrap.dedent(block)))
    for document in re.split(r"(?m)^---.*$", text):
        with contextlib.suppress(BadInputError, ValueError):
            obj = yaml_loader.load_first(path, document)
            yaml_loader.check_size(obj, _MOST_VALUES)
            has_a_kind = isinstance(obj, dict) and isinstance(obj.get("kind"), str)
            if has_a_kind and isinstance(obj.get("metadata"), dict):
                yield obj
