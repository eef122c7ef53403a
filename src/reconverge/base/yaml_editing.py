"""Add items to a list in a user's YAML file, and leave every other character as it is."""

import json
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from reconverge.base import text
from reconverge.base.errors import BadInputError
from reconverge.base.files import shown

_MOST_BYTES = 2**20
_WIDTH = 2**20


@dataclass
class _Span:
    """A value of the file."""

    first: yaml.Event
    end: int
    """Where its last scalar or bracket ends."""
    end_of_items: int
    """The same, without its own closing bracket."""

    @property
    def is_flow(self) -> bool:
        return bool(getattr(self.first, "flow_style", False))


def with_items(path: Path, key: str, items: list[dict[str, Any]]) -> bytes:
    """The file, with items at the end of the list under one of its top keys."""
    if not path.exists():
        return f"{key}:\n{_block(items, 2)}".encode()
    content = text.parsed(
        path, lambda content: _if_it_parses(path, content), most_bytes=_MOST_BYTES
    )
    before = yaml.load(content, yaml.BaseLoader) or {}
    edited = _edited(content if content.endswith("\n") else f"{content}\n", key, items)
    added = yaml.load(_block(items, 0), yaml.BaseLoader)
    old = before[key] if isinstance(before.get(key), list) else []
    try:
        is_right = yaml.load(edited, yaml.BaseLoader) == before | {key: [*old, *added]}
    except yaml.YAMLError:
        is_right = False
    if not is_right:
        raise BadInputError(
            f"{shown(path)}: {key}: is written in a way that cannot be added to safely. "
            f"Nothing was changed. Add this to it yourself:\n{_block(items, 2)}"
        )
    saved = path.read_bytes()
    encoding = json.detect_encoding(saved)
    newline = "\r\n" if "\r\n" in saved.decode(encoding) else "\n"
    return edited.replace("\n", newline).encode(encoding)


def _if_it_parses(path: Path, content: str) -> str:
    try:
        yaml.load(content, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise BadInputError(f"{shown(path)}: {error}") from None
    return content


def _edited(content: str, key: str, items: list[dict[str, Any]]) -> str:
    spans = _spans(content)
    root, value = spans.get(None), spans.get(key)
    is_a_list = value and isinstance(value.first, yaml.SequenceStartEvent)
    if value and is_a_list and value.is_flow:
        return _within_brackets(content, value, json.dumps(items, ensure_ascii=False)[1:-1])
    if value and is_a_list:
        line_of_dash = re.compile(r"(?m)^( *)- ?").search(
            content, _line_start(content, value.first)
        )
        indent = len(line_of_dash[1]) if line_of_dash else 0
        return _after_the_line(content, value.end, _block(items, indent))
    if value and isinstance(value.first, yaml.ScalarEvent):
        # It is empty, or says `null`.
        began = value.first.start_mark.index if value.first.start_mark else value.end
        return _after_the_line(content[:began] + content[value.end :], began, _block(items, 2))
    if root and root.is_flow:
        return _within_brackets(content, root, json.dumps({key: items}, ensure_ascii=False)[1:-1])
    section = f"{key}:\n{_block(items, 2)}"
    has_an_end_marker = root and re.search(r"(?m)^\.\.\.", content[root.end :])
    return (
        _after_the_line(content, root.end, section)
        if root and has_an_end_marker
        else content + section
    )


def _spans(content: str) -> dict[str | None, _Span]:
    """The value of each top key, and under None the whole document."""
    spans: dict[str | None, _Span] = {}
    brackets: list[bool] = []
    key: str | None = None
    is_at_a_key = True
    for event in yaml.parse(content, yaml.BaseLoader):
        end = event.end_mark.index if event.end_mark else 0
        if isinstance(event, yaml.NodeEvent) and len(brackets) == 1:
            if is_at_a_key:
                key = str(getattr(event, "value", ""))
            else:
                spans[key] = _Span(event, end, end)
            is_at_a_key = not is_at_a_key
        elif isinstance(event, yaml.MappingStartEvent) and not brackets:
            spans[None] = _Span(event, end, end)
        closes = isinstance(event, yaml.CollectionEndEvent)
        is_written = (
            brackets.pop() if closes else isinstance(event, yaml.ScalarEvent | yaml.AliasEvent)
        )
        if isinstance(event, yaml.CollectionStartEvent):
            brackets.append(bool(event.flow_style))
        for depth, span in enumerate((spans.get(None), spans.get(key) if key else None)):
            if span and is_written and len(brackets) >= depth:
                span.end = end
                span.end_of_items = end if len(brackets) > depth else span.end_of_items
    return spans


def _line_start(content: str, event: yaml.Event) -> int:
    return content.rfind("\n", 0, event.start_mark.index if event.start_mark else 0) + 1


def _within_brackets(content: str, span: _Span, addition: str) -> str:
    at = span.end_of_items
    comma = "" if content[at - 1] in "[{" else ", "
    return f"{content[:at]}{comma}{addition}{content[at:]}"


def _after_the_line(content: str, index: int, lines: str) -> str:
    at = index if content[index - 1] == "\n" else content.index("\n", index) + 1
    return content[:at] + lines + content[at:]


def _block(data: object, indent: int) -> str:
    dumped = yaml.safe_dump(
        data, sort_keys=False, default_flow_style=None, allow_unicode=True, width=_WIDTH
    )
    return textwrap.indent(dumped, " " * indent)
