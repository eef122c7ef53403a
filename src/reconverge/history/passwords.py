"""Which keys name a password, and where one stands inside a URL, a command or a file."""

import re
from collections.abc import Iterator
from typing import Any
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
    r"|(\$[{(]|\{\{).*|[{(\[]+(.*[})\],:]\W*)?|\$[A-Z_]*|(/[a-z0-9._-]+)+|redacted:[0-9a-f]{12}.*"
)
# Outside a Secret, `secret` and `secretKey` mostly refer to one, so fewer names count there.
_SURE_NAME = (
    r"(?:pass(?:word|wd|phrase)|token|(?:api|secret[._-]?access)[._-]?key|client[._-]?secret)"
)
_WORD = r"pass(?:word|wd|phrase)"
_SHORT_NAME = r"(?<!proxy)(?:[._-]pass|(?-i:(?<=[a-z])Pass))"
_SURE_KEY = re.compile(rf"(?:{_SURE_NAME}|{_SHORT_NAME})$", re.IGNORECASE)
_ARGUMENT = rf"""(?:{_QUOTED}|(?!-)([^\s"'\\]*[^\s"'\\;,)\]]))"""
_IN_PLAIN_TEXT = re.compile(
    "|".join(
        (
            # A flag that is the whole text, and one in a command line.
            rf"""\A--?[\w.-]*{_SURE_NAME}=(?!["'])((?:(?! -).)+)\Z""",
            rf"(?<![\w-])--?[\w.-]{{0,64}}(?:{_SURE_NAME}=|{_WORD} ){_ARGUMENT}",
            # A line of a configuration file.
            rf"(?m:^)[ \t]*[\w.-]{{0,64}}{_WORD}(?: ?: | = ?)(?:{_QUOTED}|(\S+))[ \t\r]*(?m:$)",
            rf"""{_SURE_NAME}=["']?([^\s"'\\&;,]+)""",
            rf'{_SURE_NAME}"\s*:\s*"([^"\\]+)"',
            r'://[^\s:/@"]*:(?!\d+/)([^\s?#/"]{1,512})@',
        )
    ),
    re.IGNORECASE,
)
_HINT = re.compile(
    rf'{_SURE_NAME}(?:=|\\*" ?[:,] ?\\*")|{_WORD}(?:[: ]|":[\d{{])|pass"[:,]"|://[^\s/"]*@'
)


def is_surely_named_by(key: object) -> bool:
    """For a field, a variable or a flag that is not in a Secret."""
    return isinstance(key, str) and bool(_SURE_KEY.search(key))


def may_be_in(text: str) -> bool:
    """A quick test of a text or of JSON, before the slow search."""
    return bool(_HINT.search(text.lower()))


def in_plain_text(text: str) -> Iterator[re.Match[str]]:
    """Each `--password=X`, `"password": "X"` and `scheme://user:X@`. X is its last group."""
    if not may_be_in(text):
        return
    for found in _IN_PLAIN_TEXT.finditer(text):
        if may_be_one(found[found.lastindex or 0]):
            yield found


def places_in(data: dict[str, Any] | list[Any], name: str = "") -> list[Any]:
    """The keys or indexes that hold one: by their own name, a variable's, or the flag before.

    `name` is the key under which `data` stands, as in `password: {value: X}`.
    """
    if isinstance(data, list):
        flags = (n for n, item in enumerate(data[:-1]) if type(item) is str and item[:1] == "-")
        places: list[Any] = [n + 1 for n in flags if is_surely_named_by(data[n])]
        places = [n for n in places if not str(data[n]).startswith("-")]
    else:
        places = [key for key, item in data.items() if _is_one(key, item)]
        if "value" in data and is_surely_named_by(data.get("name", data.get("path", name))):
            places.append("value")
    return [
        place
        for place in places
        if type(data[place]) in (str, int) and may_be_one(str(data[place]))
    ]


def _is_one(key: str, item: object) -> bool:
    """A token that is a number is more likely a count."""
    if type(item) is int:
        return str(key).lower().endswith("password")
    return type(item) is str and is_surely_named_by(key)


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
