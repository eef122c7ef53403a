"""The user's container engine: Docker or Podman, whichever answers."""

import functools
import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from reconverge.base import command, machine
from reconverge.base.errors import HarnessError
from reconverge.base.settings import scaled

_ANSWERS_WITHIN = 10.0
_START = {
    "docker": "Start Docker, and check that `docker info` works for this user",
    "podman": "Run `podman machine start`, or check that `podman info` works for this user",
}


@dataclass(frozen=True)
class ContainerEngine:
    name: str
    architecture: str
    memory: int
    cpus: int

    def run(self, *words: str | Path, given: bytes = b"") -> str:
        return command.output(
            [self.name, *words],
            lambda said: HarnessError(f"`{self.name} {words[0]}` failed: {said}"),
            given=given,
        ).decode()

    def image_id(self, reference: str) -> str | None:
        try:
            return self.run("image", "inspect", "--format={{.Id}}", reference).strip()
        except HarnessError:
            return None


def find() -> ContainerEngine:
    found = _search()
    if isinstance(found, str):
        raise HarnessError(found)
    return found


def why_none() -> str | None:
    found = _search()
    return found if isinstance(found, str) else None


@functools.cache
def _search() -> ContainerEngine | str:
    chosen = os.environ.get("KIND_EXPERIMENTAL_PROVIDER")
    problems = []
    for name in [chosen] if chosen in _START else _START:
        if shutil.which(name):
            try:
                return _ask(name)
            except HarnessError as error:
                problems.append(f"{name} does not answer ({error}). {_START[name]}.")
    return " ".join(problems) or "neither Docker nor Podman is installed. Install one."


def _ask(name: str) -> ContainerEngine:
    argv = [name, "info", "--format={{json .}}"]
    try:
        done = subprocess.run(
            argv, capture_output=True, text=True, timeout=scaled(_ANSWERS_WITHIN), check=False
        )
    except subprocess.TimeoutExpired:
        raise HarnessError(f"no reply in {scaled(_ANSWERS_WITHIN):g} s") from None
    info = json.loads(done.stdout) if done.stdout.startswith("{") else {}
    # Go by the keys of `info`, since `docker` may be Podman under that name.
    if host := info.get("host"):
        return ContainerEngine(
            "podman", machine.architecture(host["arch"]), host["memTotal"], host["cpus"]
        )
    if info.get("MemTotal"):
        return ContainerEngine(
            name, machine.architecture(info["Architecture"]), info["MemTotal"], info["NCPU"]
        )
    said = info.get("ServerErrors") or done.stderr.strip().splitlines() or ["it said nothing"]
    raise HarnessError(said[-1].rstrip("."))
