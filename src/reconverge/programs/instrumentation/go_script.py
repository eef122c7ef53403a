"""A script named `go` for a user's build. It instruments what Go builds, and leaves the rest alone.

The build's own environment must stay as it is, since a Makefile may use the name GOFLAGS too.
"""

import shlex
from collections.abc import Sequence
from pathlib import Path

from reconverge.programs.instrumentation.overlay import Overlay

_SCRIPT = """#!/bin/sh
# A version manager's `go` runs the next one on the PATH, which must not be this one again.
here={here}
case "$PATH" in *"$here":*) PATH=${{PATH%%"$here":*}}${{PATH#*"$here":}} ;; esac
case "$1 $3: $*" in
"install "*@*) ;; # A published tool.
"build "* | "install "* | "-C build:"* | "-C install:"*)
    usual={usual} ours={for_packages}
    case "$* " in *".go "*) ours={for_files} ;; esac
    export GOFLAGS="$ours ${{GOFLAGS:-$usual}}" {variables}
    exec {builder} "$@" ;;
esac
exec {go} "$@"
"""
# Go's name for the package in `go build main.go`. Unless it is covered, nothing is.
_OF_FILES = "command-line-arguments"


def write(folder: Path, go: Path, added: Overlay, modules: Sequence[str]) -> Path:
    flags = {
        "for_packages": " ".join([added.flag, *added.coverage_flags(modules)]),
        "for_files": " ".join([added.flag, *added.coverage_flags([*modules, _OF_FILES])]),
    }
    words = {"here": folder, "go": go, "builder": added.go, "usual": added.usual_flags}
    quoted = {name: shlex.quote(str(word)) for name, word in (words | flags).items()}
    variables = shlex.join(f"{name}={value}" for name, value in added.variables.items())
    script = folder / "go"
    script.write_text(_SCRIPT.format(**quoted, variables=variables), encoding="utf-8")
    script.chmod(0o755)
    return script
