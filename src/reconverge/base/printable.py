"""Remove control characters from outside text. They would act on a terminal, and break XML."""

import re

_WIDTH = 240
ESCAPE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([0-~])"
"""What a program writes for a terminal: a colour or a movement, a link or a title, or a font."""
_ESCAPE = re.compile(ESCAPE)


def without_colours(text: str) -> str:
    """It keeps every line."""
    return _ESCAPE.sub("", text)


def printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else " " for c in without_colours(text))


def plain(text: object, width: int = _WIDTH) -> str:
    """On one line, and no wider than `width`."""
    line = str(text).strip()
    if not line.isprintable():
        line = printable(line).replace("\n", " ").strip()
    return line if len(line) <= width else line[: width - 3] + "..."
