"""Which keys of a Secret name a password, and where one stands inside a URL or a file."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

_NAME = r"(?:pass(?:word|wd|phrase)?|pwd|token|secret|(?:api|access|secret|private)[._-]?key)"
_KEY = re.compile(rf"{_NAME}$", re.IGNORECASE)
_VALUE = r"""(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"'&;,<>{}]+))"""
_PLACES = [
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        # A URL, or a data source name without a scheme: user:PASSWORD@host
        r"(?:://|^)[^\s:/@]*:(?!//)([^\s/]+)@",
        # INI, YAML, JSON, properties, a query or a connection string: password = PASSWORD
        rf"""(?:{_NAME}|\bauth)["']?[ \t]*[:=][ \t]*{_VALUE}""",
        # redis.conf, netrc and the like: requirepass PASSWORD
        rf"(?:{_NAME}|auth)[ \t]+{_VALUE}[ \t]*;?\r?$",
        rf"{_NAME}>([^<>\s]+)</",
        # pgpass: host:port:database:user:PASSWORD
        r"^[^\s:]+:(?:\d+|\*):[^\s:]+:[^\s:]+:(\S+)",
    )
]
# A switch, a YAML block's mark, or a reference to a variable or a file.
_NO_PASSWORD = re.compile(r"true|false|yes|no|on|off|null|none|[|>][+-]?|[$/].*", re.IGNORECASE)


def is_named_by(key: str) -> bool:
    return bool(_KEY.search(key))


def may_be_one(text: str) -> bool:
    return bool(text) and not _NO_PASSWORD.fullmatch(text)


def inside(value: str) -> Iterator[str]:
    """The passwords in a longer value, as they are written there and as a program reads them."""
    for place in _PLACES:
        for found in place.finditer(value):
            password = found[found.lastindex or 0]
            if may_be_one(password):
                yield from dict.fromkeys((password, unquote(password)))
