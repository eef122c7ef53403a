"""Which keys of a Secret name a password, and where one stands inside a URL or a file."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

_NAME = r"(?:pass(?:word|wd|phrase)?|pwd|token|(?:api|access|secret|private)[._-]?key)"
_KEY = re.compile(
    rf"(?:{_NAME}|secret)$|passw(?:or)?d(?![._-]?(?:file|name|key|ref|type|policy|length))",
    re.IGNORECASE,
)
_QUOTED = r""""([^"\n]+)"|'([^'\n]+)'"""
_ASSIGNED = r"""["']?[ \t]*[:=][ \t]*"""
_PLACES = [
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        # A URL: scheme://user:PASSWORD@host
        r"://[^\s:/@]*:(?!\d+/)([^\s?#]{1,512})@",
        # A data source name: user:PASSWORD@tcp(host)/database
        r"^[^\s:/@]+:(?!//)(\S{1,512})@(?!sha256:)",
        # INI, YAML, JSON or properties: password = PASSWORD
        rf"""{_NAME}{_ASSIGNED}(?:{_QUOTED}|([^\s"']+))""",
        # A query or a connection string, where the next setting follows at once.
        rf"""{_NAME}{_ASSIGNED}([^\s"'&;,<>{{}}]+)""",
        # These may as well hold a mode or a Secret's name, which are in small letters.
        rf"""(?:secret|\bauth){_ASSIGNED}["']?(?!(?-i:[a-z._-]+\d?)(?:["'\s,]|$))([^\s"',]+)""",
        # redis.conf and the like: requirepass PASSWORD
        rf"""(?:{_NAME}|masterauth)[ \t]+(?:{_QUOTED}|([^\s;"']+))[ \t]*;?\r?$""",
        r"^machine\b.*\bpassword[ \t]+(\S+)",
        rf"{_NAME}>([^<>\s]+)</",
        # pgpass: host:port:database:user:PASSWORD
        r"^[^\s:]+:(?:\d+|\*):[^\s:]+:[^\s:]+:(\S+)",
    )
]
# A switch, a mark of YAML or JSON, or a reference to a variable or a file.
_NO_PASSWORD = re.compile(
    r"(?i:true|false|yes|no|on|off|null|none|(en|dis)abled|required|optional)\W?|[|>][+-]?|[=:]"
    r"|\$?[{(\[].*|\$[A-Z_]*|(/[a-z0-9._-]+)+"
)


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
