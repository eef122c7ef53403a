"""Keep Secrets' values and credentials out of what is saved."""

import base64
import contextlib
import dataclasses
import hashlib
import json
import os
import re
from typing import Any
from urllib.parse import quote

from reconverge.history.text_finder import SHORTEST, TextFinder
from reconverge.kube.expectation import Expectation
from reconverge.kube.resources import Object

Source = tuple[str, str, str]
"""A Secret's namespace and name, and one of its keys."""

# A digest shows that a value changed. It is keyed, so that a weak password cannot be guessed.
_KEY = os.urandom(16)
DIGEST = re.compile(r"redacted:[0-9a-f]{12}")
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
_GO_ESCAPES = {ord(c): f"\\u{ord(c):04x}" for c in "&<>"}


def _mask(value: object) -> str:
    digest = hashlib.blake2b(str(value).encode(), key=_KEY, digest_size=6).hexdigest()
    return f"redacted:{digest}"


def are_alike(one: str, other: str) -> bool:
    """Whether two texts may have been the same before secrets were hidden in them."""

    def fits(hidden: str, text: str) -> bool:
        parts = DIGEST.split(hidden)
        return bool(re.fullmatch(".+".join(map(re.escape, parts)), text, re.DOTALL))

    return one == other or fits(one, other) or fits(other, one)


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

    def learn(self, value: str, digest: str = "") -> None:
        value = value.strip()
        # A shorter value, such as "admin" or "true", would match words that are no secret.
        if len(value) >= SHORTEST and value not in self._known:
            quoted = json.dumps(value)[1:-1]
            encoded = (base64.b64encode(v.encode()).decode() for v in (value, value + "\n"))
            spellings = (
                *(value, quote(value, safe=""), *encoded),
                *(quoted, quoted.translate(_GO_ESCAPES), json.dumps(quoted)[1:-1]),
            )
            for each in (each for each in spellings if each not in self._known):
                self._known[each] = digest or _mask(value)
                self.spellings.add(each)
            self._scrubbed = {}

    def sources_of_hidden(self) -> list[tuple[str, Source]]:
        """The digests that `scrub` has put into text, each with a Secret that holds its value."""
        return sorted((d, s) for d in tuple(self._hidden) for s in self._sources.get(d, ()))

    def without_values(self, secret: Any) -> Any:
        """A Secret, or a patch of one, with a digest in place of each value."""
        if isinstance(secret, list):
            return [self._operation(operation) for operation in secret]
        if not isinstance(secret, dict):
            return secret
        clean, meta = dict(secret), secret.get("metadata") or {}
        for part in ("data", "stringData"):
            if isinstance(secret.get(part), dict):
                clean[part] = {key: self._hide(value) for key, value in secret[part].items()}
                for key, digest in clean[part].items() if meta.get("uid") else ():
                    source = (meta.get("namespace", ""), meta.get("name", ""), key)
                    self._sources.setdefault(digest, set()).add(source)
        if applied := (meta.get("annotations") or {}).get(_LAST_APPLIED):
            annotations = meta["annotations"] | {_LAST_APPLIED: _mask(applied)}
            clean["metadata"] = meta | {"annotations": annotations}
        return clean

    def appear_in(self, text: str) -> bool:
        return bool(self.spellings.found_in(text)) or "eyJ" in text or "PRIVATE KEY" in text

    def scrub(self, value: Any) -> Any:
        """Text, or JSON data, with every known secret and anything like a credential hidden."""
        if isinstance(value, str):
            if len(value) < SHORTEST:
                return value
            if len(value) > _LONGEST_REMEMBERED:
                return self._in_text(value)
            if value not in (scrubbed := self._scrubbed):
                scrubbed[value] = self._in_text(value)
            return scrubbed[value]
        if isinstance(value, dict):
            return {key: self._under(key, item) for key, item in value.items()}
        return [self.scrub(item) for item in value] if isinstance(value, list) else value

    def _in_text(self, text: str) -> str:
        for secret in sorted(self.spellings.found_in(text), key=len, reverse=True):
            text = self._without(secret, text)
        return _CREDENTIAL.sub(lambda found: _in_its_place(found[0], _mask(found[0])), text)

    def _without(self, secret: str, text: str) -> str:
        """Where it is only a part of a resource's name, that name stays whole."""

        def hide(found: re.Match[str]) -> str:
            if found[0] != secret:
                return found[0]
            self._hidden.add(self._known[secret])
            return _in_its_place(secret, self._known[secret])

        names = sorted((name for name in self.api_names if secret in name), key=len, reverse=True)
        return re.sub("|".join(map(re.escape, [*names, secret])), hide, text)

    def as_recorded(self, wanted: Expectation) -> Expectation:
        """An expectation that still fits objects in which a secret has been hidden."""
        return Expectation(**self.in_settings(dataclasses.asdict(wanted)))

    def in_settings(self, settings: Object) -> Object:
        """Only values are hidden. A password such as `postgres` may be in a path or a name too."""

        def hidden(key: str, item: Any) -> Any:
            if key in ("for", "condition") and isinstance(item, str) and "{" in item:
                path, brace, value = item.partition("}")
                return path + brace + self.scrub(value)
            if isinstance(item, dict):
                return self.in_settings(item)
            return item if key in _NAMING else self._under(key, item)

        return {key: hidden(key, item) for key, item in settings.items()}

    def _under(self, key: str, item: Any) -> Any:
        if key in _FREE_FORM and isinstance(item, dict):
            return {name: self.scrub(value) for name, value in item.items()}
        if key == "fieldsV1":
            return item  # It has only keys, and is half of an object.
        return item if key in _IDENTITY and isinstance(item, str) else self.scrub(item)

    def _operation(self, operation: Object) -> Object:
        if not isinstance(operation, dict) or "value" not in operation:
            return operation
        value = operation["value"]
        for item in value.values() if isinstance(value, dict) else ():
            self._hide(item)
        return operation | {"value": self._hide(value)}

    def _hide(self, value: object) -> str | None:
        """Learn one value of a Secret, and return the digest that all of its spellings share."""
        if not isinstance(value, str):
            return None if value is None else _mask(value)
        digest = self._known.get(value) or _mask(value)
        self.learn(value, digest)
        with contextlib.suppress(ValueError):
            self.learn(base64.b64decode(value, validate=True).decode(), digest)
        return digest
