"""Which of many strings are in a text, in a time that does not grow with their number."""

import itertools
from collections import defaultdict

_PART = 8
# Up to this many, it is quicker to search for each than to look up each place in the text.
_FEW = 200


class TextFinder:
    """One thread may add strings while others search."""

    def __init__(self) -> None:
        self._strings: list[str] = []
        self._by_part: dict[str, list[int]] = defaultdict(list)
        """The strings by one of their parts. Shorter ones are under the empty part."""

    def __len__(self) -> int:
        return len(self._strings)

    def add(self, string: str) -> None:
        # Many strings may begin or end alike, so it is filed under its least common part.
        last = len(string) - _PART
        parts = [string[at : at + _PART] for at in (0, last // 2, last)] if last >= 0 else [""]
        part = min(parts, key=lambda part: len(self._by_part.get(part, ())))
        self._strings.append(string)
        self._by_part[part].append(len(self._strings) - 1)

    def found_in(self, text: str, *, skip: int = 0) -> list[str]:
        """In the order in which they were added, without the first `skip` of all."""
        if len(self) - skip <= _FEW:
            return [string for string in self._strings[skip:] if string in text]
        parts = (text[start : start + _PART] for start in range(len(text) - _PART + 1))
        known = set(filter(self._by_part.__contains__, itertools.chain([""], parts)))
        numbers = sorted(n for part in known for n in self._by_part[part] if n >= skip)
        return [self._strings[n] for n in numbers if self._strings[n] in text]
