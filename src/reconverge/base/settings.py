"""The settings that come from the environment. A flag sets its variable, so workers have it too."""

import os
import secrets

from reconverge.base.errors import BadInputError

OFFLINE = "RECONVERGE_OFFLINE"
NO_PULL = "RECONVERGE_NO_PULL"
NO_INSTRUMENT = "RECONVERGE_NO_INSTRUMENT"
KUBERNETES = "RECONVERGE_KUBERNETES"
MIRROR = "RECONVERGE_KUBERNETES_MIRROR"
_SCALE = "RECONVERGE_TIMEOUT_SCALE"
DIGEST_KEY = "_RECONVERGE_DIGEST_KEY"
_FLAGS = {"offline": OFFLINE, "no_pull": NO_PULL, "no_instrument": NO_INSTRUMENT}


def _is_on(name: str) -> bool:
    return os.environ.get(name, "").lower() not in ("", "0", "false", "no")


def switch_on(flags: object) -> None:
    """`flags` has an attribute for each flag that was given, as argparse names it."""
    for flag, name in _FLAGS.items():
        if getattr(flags, flag, False):
            os.environ[name] = "1"
    if release := getattr(flags, "kubernetes", None):
        os.environ[KUBERNETES] = release


def digest_key() -> bytes:
    """The key of the digests that stand for secrets. It is made for one command, and never saved.

    Workers inherit it, so a command asks for it before it starts any.
    """
    return os.environ.setdefault(DIGEST_KEY, secrets.token_hex(16)).encode()


def is_offline() -> bool:
    return _is_on(OFFLINE)


def kubernetes() -> str | None:
    """The release that the user has chosen for the versions that name none."""
    return os.environ.get(KUBERNETES, "").removeprefix("v") or None


def kubernetes_mirror() -> str | None:
    url = os.environ.get(MIRROR, "")
    if url and (not url.startswith(("http://", "https://")) or "@" in url):
        raise BadInputError(
            f"{MIRROR} will not do. Give a URL that begins with https://, and holds no password."
        )
    return url.rstrip("/") or None


def instruments() -> bool:
    return not _is_on(NO_INSTRUMENT)


def against_pulls() -> str | None:
    """The flag that forbids taking an image, or Kubernetes' binaries, from another machine."""
    if is_offline():
        return "--offline"
    return "--no-pull" if _is_on(NO_PULL) else None


def for_downloaders() -> dict[str, str]:
    """The variables that keep Go and pip from the network, when we are offline."""
    return {"GOPROXY": "off", "GOSUMDB": "off", "PIP_NO_INDEX": "1"} if is_offline() else {}


def scaled(seconds: float) -> float:
    """A time-out for something to start or to answer. No contract's deadline is scaled."""
    text = os.environ.get(_SCALE) or "1"
    if not text.replace(".", "", 1).isdecimal() or float(text) < 1:
        raise BadInputError(f"{_SCALE}: {text!r} will not do. Give a number of 1 or more.")
    return seconds * float(text)
