"""What kind of machine this is."""

import platform


def architecture(name: str = platform.machine().lower()) -> str:
    """An architecture, by default this machine's, as Go and image configs name it."""
    return {"x86_64": "amd64", "aarch64": "arm64"}.get(name, name)
