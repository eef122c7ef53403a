"""Well-known shapes of token, such as GitHub's and AWS's. The patterns are detect-secrets'."""

import functools
import importlib
import re
from collections.abc import Iterator

from detect_secrets.plugins.base import RegexBasedDetector

# Its other detectors guess from a key's name or from entropy, or fit ordinary words.
_DETECTORS = (
    *("aws", "azure_storage_key", "discord", "github_token", "gitlab_token", "mailchimp", "npm"),
    *("openai", "pypi_token", "sendgrid", "slack", "square_oauth", "stripe", "telegram_token"),
    "twilio",
)
_WORD = re.compile(r"[A-Za-z0-9_+/=.:-]{20,}")
_LONGEST = 2_000


@functools.cache
def _patterns() -> list[re.Pattern[str]]:
    modules = (importlib.import_module(f"detect_secrets.plugins.{name}") for name in _DETECTORS)
    return [
        pattern
        for module in modules
        for member in vars(module).values()
        if isinstance(member, type) and RegexBasedDetector in member.__bases__
        for pattern in member().denylist
    ]


def found_in(text: str) -> Iterator[str]:
    for word in set(_WORD.findall(text)):
        if len(word) <= _LONGEST:
            yield from _in_word(word)


# Most long words come again and again, such as a label's key.
@functools.lru_cache(maxsize=2**13)
def _in_word(word: str) -> tuple[str, ...]:
    return tuple(found[0] for pattern in _patterns() for found in pattern.finditer(word))
