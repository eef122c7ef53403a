"""The text of a YAML file, however it was saved or wherever it was copied from."""

import functools
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import yaml

from reconverge.base.errors import BadInputError
from reconverge.base.files import shown

T = TypeVar("T")

_FENCED = re.compile(r"\A(\s*)```\w*( *\n.*\n)``` *\s*\Z", re.DOTALL)
# A web page has these where YAML needs a space: in the indentation, and after a colon or a dash.
_NO_BREAK = re.compile(r"(?:^[ -]*|:)\xa0[\xa0 ]*", re.MULTILINE)
_TABBED = re.compile(r"^ *\t[ \t]*", re.MULTILINE)
_TAB_WIDTHS = (2, 4, 8)


def read(path: Path, *, most_bytes: int) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(most_bytes + 1)
    except OSError as error:
        raise BadInputError(f"{shown(path)}: cannot be read: {error.strerror}.") from None
    if len(content) > most_bytes:
        raise BadInputError(f"{shown(path)}: is over {most_bytes // 2**20} MB. Split it.")
    return _decoded(path, content)


def parsed(path: Path, parse: Callable[[str], T], *, most_bytes: int) -> T:
    """Parse a file as it is written. Only if that is refused, repair it and parse it again."""
    text = read(path, most_bytes=most_bytes)
    try:
        return parse(text)
    except BadInputError:
        if (repaired := _repaired(text)) == text:
            raise
    return parse(repaired)


# Cached, because every trial reads the same manifests.
@functools.lru_cache(maxsize=256)
def _decoded(path: Path, content: bytes) -> str:
    try:
        return re.sub(r"\r\n?", "\n", content.decode(json.detect_encoding(content)))
    except UnicodeError:
        raise BadInputError(f"{shown(path)}: is not Unicode text. Save it as UTF-8.") from None


def _repaired(text: str) -> str:
    """Undo what copying from a page or an editor does. No repair changes a line's number."""
    if text.lstrip().startswith("{"):
        # JSON may be indented with tabs, and holds no other raw tab.
        return text.replace("\t", " ")
    text = _FENCED.sub(r"\1\2", text)
    return _without_tabs(_NO_BREAK.sub(lambda found: found[0].replace("\xa0", " "), text))


def _without_tabs(text: str) -> str:
    """Replace tabs in the indentation, unless the meaning would depend on their width."""
    if not _TABBED.search(text) or _meaning(text):
        return text
    tried = (_TABBED.sub(lambda found: found[0].expandtabs(n), text) for n in _TAB_WIDTHS)  # noqa: B023
    readings = {_meaning(candidate): candidate for candidate in tried}
    readings.pop((), None)
    return readings.popitem()[1] if len(readings) == 1 else text


def _meaning(text: str) -> tuple[str, ...]:
    try:
        return tuple(map(repr, yaml.parse(text, yaml.SafeLoader)))
    except yaml.YAMLError:
        return ()
