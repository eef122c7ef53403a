"""Ask git about a user's checkout."""

import os
import subprocess
from pathlib import Path


def ask(folder: Path, *arguments: str) -> str:
    """What it prints. That is nothing outside a checkout, and without git."""
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=False)
    except FileNotFoundError:
        return ""
    return os.fsdecode(done.stdout)


def checkout_of(folder: Path) -> Path | None:
    """The top of the checkout that a folder is in. None if git ignores all of the folder."""
    if not (ask(folder, "ls-files") or ask(folder, "ls-files", "-o", "--exclude-standard")):
        return None
    return Path(ask(folder, "rev-parse", "--show-toplevel").removesuffix("\n"))
