"""What a process remembers of the user's files. `check --watch` forgets it after an edit."""

from collections.abc import Callable
from typing import Protocol, TypeVar


class Cached(Protocol):
    def cache_clear(self) -> None: ...


C = TypeVar("C", bound=Cached)
_CLEARS: list[Callable[[], None]] = []


def until_an_edit(function: C) -> C:
    """For a cached function whose answer rests on the content of files that it only names."""
    _CLEARS.append(function.cache_clear)
    return function


def forget() -> None:
    for clear in _CLEARS:
        clear()
