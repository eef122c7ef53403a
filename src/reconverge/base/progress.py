"""Tell the user what slow work is under way."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TextIO

from reconverge.base.printable import without_colours

_EVERY = 20.0
_stream: TextIO | None = None
_left = ContextVar("left", default="")
_speaking = threading.RLock()
_silenced: set[threading.Thread] = set()


def show_on(stream: TextIO | None) -> None:
    """Send progress somewhere other than stderr, which pytest captures."""
    global _stream  # noqa: PLW0603
    _stream = stream


def say(text: str) -> None:
    with _speaking:
        if threading.current_thread() not in _silenced:
            print(f"reconverge: {text}", file=_stream or sys.stderr, flush=True)


def say_interrupted() -> None:
    """It is a command's last line, though a build's thread runs on for a moment."""
    with _speaking:
        _silenced.update(set(threading.enumerate()) - {threading.current_thread()})
        say("interrupted.")


def is_watched() -> bool:
    """Whether what we say goes to a terminal."""
    return (_stream or sys.stderr).isatty()


def note_left(count: int, what: str) -> None:
    """Have this thread's announcements say how much work is to follow."""
    _left.set(f"; then {count} {what}" if count else "")


@contextmanager
def working(announcement: str, what: str, detail: Callable[[], str]) -> Iterator[None]:
    """Announce work, report on it while it lasts, and say how long it took."""
    began = time.monotonic()
    done = threading.Event()

    def report() -> None:
        while not done.wait(_EVERY):
            say(f"  {what}: {time.monotonic() - began:.0f} s so far{without_colours(detail())}")

    say(announcement + _left.get())
    threading.Thread(target=report, name="progress", daemon=True).start()
    try:
        yield
    finally:
        done.set()
    say(f"  {what}: done in {time.monotonic() - began:.0f} s")
