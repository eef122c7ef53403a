"""Remove control characters from outside text. They would act on a terminal, and break XML."""

_WIDTH = 240


def printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)


def plain(text: object, width: int = _WIDTH) -> str:
    """On one line, and no wider than `width`."""
    line = str(text).strip()
    if not line.isprintable():
        line = printable(line).replace("\n", " ").strip()
    return line if len(line) <= width else line[: width - 3] + "..."
