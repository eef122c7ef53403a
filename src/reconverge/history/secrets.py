"""Keep Secrets' values and credentials out of what is saved."""

import base64
import dataclasses
import datetime
import hashlib
import json
import math
import re
from typing import Any, NamedTuple
from urllib.parse import quote

from reconverge.base import settings
from reconverge.history import passwords, tokens
from reconverge.history.text_finder import TextFinder
from reconverge.kube.expectation import Expectation
from reconverge.kube.resources import Object


class Source(NamedTuple):
    """Where in a Secret a value is."""

    namespace: str
    name: str
    key: str
    is_a_part: bool = False


DIGEST = re.compile(r"redacted:[0-9a-f]{12}")
# A shorter value, such as "admin" or "true", would match words that are no secret.
_SHORTEST = 8
# A password may be this short, if it is neither a plain word nor a plain number.
_SHORTEST_PASSWORD = 4
_LONGEST_REMEMBERED = 4096
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_CREDENTIAL = re.compile(
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]+-----END [A-Z ]*PRIVATE KEY-----"
)
# Keys whose values are never hidden: contracts find objects by them, and a Secret may hold a name.
_IDENTITY = {"name", "namespace", "resource", "kind", "apiVersion", "uid", "component", "fault"}
# A contract's settings that name objects and fields.
_NAMING = {"of", "wait", "field", "ignore"}
# In these mappings a key such as `name` is the user's own, so its value is hidden too.
_FREE_FORM = ("data", "binaryData", "annotations")
# A selector's key, operator and values, and a text in CEL with its quote.
_TERM = re.compile(r"([^,=!()\s]+)(\s*(?:[=!]?=|(?:not)?in\s*(?=\()))(\([^)]*\)|[^,]*)")
_LITERAL = re.compile(r"""(["'])((?:\\.|(?!\1)[^\\])*)\1""")
_QUOTES = "'\""
_TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\d)(T[\d:.]+Z?)?")
_GO_ESCAPES = {ord(c): f"\\u{ord(c):04x}" for c in "&<>"}


def _digest(text: str) -> str:
    """It is keyed, so that a weak password cannot be guessed. Its end is for `rough_length`."""
    data = text.encode(errors="backslashreplace")
    digest = hashlib.blake2b(data, key=settings.digest_key(), digest_size=5).hexdigest()
    return f"redacted:{digest}{round(4 * math.log2(len(text) or 1)):02x}"


def rough_length(digest: str) -> int:
    """The length of a digest's value, on a scale where each step is about a fifth more."""
    return int(digest[-2:], 16)


def key_fingerprint() -> str:
    return _digest("").removeprefix("redacted:")


def are_alike(one: str, other: str) -> bool:
    """Whether two texts may have been the same before secrets were hidden in them."""

    def fits(hidden: str, text: str) -> bool:
        parts = DIGEST.split(hidden)
        return bool(re.fullmatch(".+".join(map(re.escape, parts)), text, re.DOTALL))

    return one == other or fits(one, other) or fits(other, one)


def _is_the_present_time(text: str) -> bool:
    """Other objects hold the same by chance, and hiding it there would make them differ."""
    today = datetime.datetime.now(datetime.UTC).date()
    near = {str(today + datetime.timedelta(days)) for days in (-1, 0, 1)}
    found = _TIMESTAMP.fullmatch(text.strip())
    return found is not None and found[1] in near


def _in_its_place(secret: str, digest: str) -> str:
    """The digest with the secret's line breaks, so that a log's lines keep their times."""
    return digest + "\n" * secret.count("\n")


class Secrets:
    """Learns secret values as they pass, and hides them wherever they turn up later."""

    def __init__(self) -> None:
        self._known: dict[str, str] = {}
        """The digest of each spelling of a value."""
        self.spellings = TextFinder()
        """The keys of `_known`."""
        self._sources: dict[str, set[Source]] = {}
        self._hidden: set[str] = set()
        self._scrubbed: dict[str, str] = {}
        """What became of each text since a value was last learnt. Most texts come again."""
        self.api_names: frozenset[str] = frozenset()
        """The cluster's resources and groups. A value such as `rabbitmq` may be a part of one."""
        self.given_out: dict[str, str] = {}
        """What stands for the trial's namespace and ports, so that no digest depends on them."""

    def _mask(self, value: object) -> str:
        text = str(value)
        for given, placeholder in self.given_out.items():
            text = text.replace(given, placeholder)
        return _digest(text)

    def learn(self, value: str, *, is_a_password: bool = False) -> str:
        """Return the digest that stands for it in text. Empty if it is too short to be found."""
        value = value.strip()
        is_plain = value.isalpha() or value.isdecimal()
        if len(value) < (_SHORTEST_PASSWORD if is_a_password and not is_plain else _SHORTEST):
            return ""
        if value not in self._known:
            quoted = json.dumps(value)[1:-1]
            encoded = (base64.b64encode(v.encode()).decode() for v in (value, value + "\n"))
            spellings = (
                *(value, quote(value, safe=""), *encoded),
                *(quoted, quoted.translate(_GO_ESCAPES), json.dumps(quoted)[1:-1]),
            )
            digest = self._mask(value)
            for spelling in (spelling for spelling in spellings if spelling not in self._known):
                self._known[spelling] = digest
                self.spellings.add(spelling)
            self._scrubbed = {}
        return self._known[value]

    def learn_those_in(self, data: Any) -> None:
        """The passwords and tokens in text or JSON data that is no Secret's."""
        if isinstance(data, str):
            for found in passwords.in_plain_text(data):
                self._learn_password(found[found.lastindex or 0])
            for token in tokens.found_in(data):
                self.learn(token)
        elif isinstance(data, dict | list | tuple):
            data = data if isinstance(data, dict) else list(data)
            for place in passwords.places_in(data):
                self._learn_password(str(data[place]))
            for item in data.values() if isinstance(data, dict) else data:
                self.learn_those_in(item)

    def _learn_password(self, value: str) -> str:
        """Samples often have the word itself, and so do keys, paths and messages."""
        return "" if value.lower() == "password" else self.learn(value, is_a_password=True)

    def learn_from(self, other: "Secrets") -> None:
        """Its accounts' tokens are left out, since their shape gives them away."""
        for spelling, digest in other._known.copy().items():
            if spelling not in self._known and not spelling.startswith(("eyJ", "ZXlK")):
                self._known[spelling] = digest
                self.spellings.add(spelling)
        self._scrubbed = {}

    def sources_of_hidden(self) -> list[tuple[str, Source]]:
        """The digests that `scrub` has put into text, each with a Secret that holds its value.

        A password that it cannot recognise has an empty one.
        """
        return sorted((d, s) for d in ("", *self._hidden) for s in tuple(self._sources.get(d, ())))

    def without_values(self, secret: Any) -> Any:
        """A Secret, or a patch of one, with a digest in place of each value."""
        if isinstance(secret, list):
            return [self._operation(operation) for operation in secret]
        if not isinstance(secret, dict):
            return secret
        clean, meta = dict(secret), secret.get("metadata") or {}
        for part in ("data", "stringData"):
            if isinstance(secret.get(part), dict):
                clean[part] = {
                    key: self._hide(value, key, meta, is_encoded=part == "data")
                    for key, value in secret[part].items()
                }
        if applied := (meta.get("annotations") or {}).get(_LAST_APPLIED):
            annotations = meta["annotations"] | {_LAST_APPLIED: self._mask(applied)}
            clean["metadata"] = meta | {"annotations": annotations}
        return clean

    def appear_in(self, text: str) -> bool:
        if "eyJ" in text or "PRIVATE KEY" in text or passwords.may_be_in(text):
            return True
        return bool(self.spellings.found_in(text)) or any(tokens.found_in(text))

    def scrub(self, value: Any, name: str = "") -> Any:
        """Text, or JSON data, with every known secret and anything like a credential hidden."""
        if isinstance(value, str):
            if len(value) < _SHORTEST_PASSWORD:
                return value
            if len(value) > _LONGEST_REMEMBERED:
                return self._in_text(value)
            if value not in (scrubbed := self._scrubbed):
                scrubbed[value] = self._in_text(value)
            return scrubbed[value]
        if not isinstance(value, dict | list):
            return value
        hidden = {at: self._password(value[at]) for at in passwords.places_in(value, name)}
        if isinstance(value, dict):
            return {key: hidden.get(key) or self._under(key, item) for key, item in value.items()}
        return [hidden.get(index) or self.scrub(item) for index, item in enumerate(value)]

    def _password(self, given: str | int) -> str:
        """One that is too short to be found in other text is still hidden where it stands."""
        value = str(given)
        is_learnt = self._learn_password(value)
        return self.scrub(value) if is_learnt else self._mask(value)

    def _in_text(self, text: str) -> str:
        self.learn_those_in(text)
        for secret in sorted(self.spellings.found_in(text), key=len, reverse=True):
            text = self._without(secret, text)
        for found in reversed(list(passwords.in_plain_text(text))):
            start, end = found.span(found.lastindex or 0)
            text = text[:start] + self._mask(text[start:end]) + text[end:]
        return _CREDENTIAL.sub(lambda found: _in_its_place(found[0], self._mask(found[0])), text)

    def _without(self, secret: str, text: str) -> str:
        """Where it is only a part of a resource's name, that name stays whole."""

        def hide(found: re.Match[str]) -> str:
            if found[0] != secret:
                return found[0]
            self._hidden.add(self._known[secret])
            return _in_its_place(secret, self._known[secret])

        names = sorted((name for name in self.api_names if secret in name), key=len, reverse=True)
        pattern = re.escape(secret)
        if len(secret) < _SHORTEST:
            # So few characters may be a part of any hash.
            pattern = rf"(?<![A-Za-z0-9]){pattern}(?![A-Za-z0-9])"
        return re.sub("|".join([*map(re.escape, names), pattern]), hide, text)

    def as_recorded(self, wanted: Expectation) -> Expectation:
        """An expectation that still fits objects in which a secret has been hidden."""
        return Expectation(**self.in_settings(dataclasses.asdict(wanted)))

    def in_settings(self, settings: Object) -> Object:
        """Only values are hidden. A password such as `postgres` may be in a path or a name too."""

        def hidden(key: str, item: Any) -> Any:
            if key in ("for", "condition") and isinstance(item, str) and "{" in item:
                path, brace, value = item.partition("}")
                if passwords.is_surely_named_by(path) and passwords.may_be_one(value[1:]):
                    return f"{path}}}={self._password(value[1:].strip(_QUOTES))}"
                return path + brace + self._at(path, value)
            if key in ("selector", "fields") and isinstance(item, str):
                return _TERM.sub(lambda term: term[1] + term[2] + self._at(term[1], term[3]), item)
            if key in ("always", "in_the_end") and isinstance(item, str):
                return _LITERAL.sub(lambda text: text[1] + self.scrub(text[2]) + text[1], item)
            if isinstance(item, dict):
                return self.in_settings(item)
            return item if key in _NAMING else self._under(key, item)

        return {key: hidden(key, item) for key, item in settings.items()}

    def _at(self, path: str, value: str) -> str:
        """A value as it is recorded at the end of a dotted path."""
        *above, key = path.strip().split(".")
        stays = key in _IDENTITY and not any(parent in _FREE_FORM for parent in above[-1:])
        return value if stays else self.scrub(value)

    def _under(self, key: str, item: Any) -> Any:
        if key in _FREE_FORM and isinstance(item, dict):
            hidden = {name: self._password(item[name]) for name in passwords.places_in(item)}
            return {name: hidden.get(name) or self.scrub(value) for name, value in item.items()}
        if key == "fieldsV1":
            return item  # It has only keys, and is half of an object.
        return item if key in _IDENTITY and isinstance(item, str) else self.scrub(item, key)

    def _operation(self, operation: Object) -> Object:
        if not isinstance(operation, dict) or "value" not in operation:
            return operation
        value, path = operation["value"], str(operation.get("path"))
        is_encoded = not path.startswith("/stringData")
        if isinstance(value, dict):
            for key, item in value.items():
                self._hide(item, key, {}, is_encoded=is_encoded)
        return operation | {"value": self._hide(value, path, {}, is_encoded=is_encoded)}

    def _hide(self, value: object, key: str, meta: Object, *, is_encoded: bool) -> object:
        """Learn one value of a Secret, and return its digest. An empty value is no secret."""
        if value in (None, "") or not isinstance(value, str):
            return value if value in (None, "") else self._mask(value)
        try:
            text = base64.b64decode(value, validate=True).decode() if is_encoded else value
        except ValueError:
            text = value  # It is binary, and is known only in base64.
        found = dict.fromkeys(passwords.inside(text), True)
        for candidate, is_a_part in ({text: False} | found).items():
            is_a_password = is_a_part or (
                passwords.is_named_by(key) and passwords.may_be_one(candidate)
            )
            if not is_a_password and _is_the_present_time(candidate):
                continue
            digest = self.learn(candidate, is_a_password=is_a_password)
            if meta.get("uid") and (digest or is_a_password):
                source = Source(meta.get("namespace", ""), meta.get("name", ""), key, is_a_part)
                self._sources.setdefault(digest, set()).add(source)
        if len(value) >= _SHORTEST and value not in self._known and not _is_the_present_time(value):
            # The base64 of a short value is long enough to be found.
            self._known[value] = self._mask(text.strip())
            self.spellings.add(value)
            self._scrubbed = {}
        return self._mask(text)
