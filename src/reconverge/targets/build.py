"""A target's own build command."""

import contextlib
import os
import shlex
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from filelock import FileLock

from reconverge.base import progress, settings
from reconverge.base.errors import BadInputError, HarnessError
from reconverge.programs import checkout
from reconverge.programs.instrumentation import overlay
from reconverge.programs.job import FailedError, Job

_GO = """#!/bin/sh
case "$1 $3" in "build "* | "-C build") export GOFLAGS="$GOFLAGS "{flags} ;; esac
exec {go} "$@"
"""


class BuildError(FailedError, BadInputError):
    """The user's code does not build."""


def once(title: str, argv: Sequence[str], *, folder: Path, path: str, output: Path) -> None:
    """Run it in `folder`, with the user's own network, unless another worker has."""
    output.mkdir(parents=True, exist_ok=True)
    job, outcome = Job(output, Path(f"{output}.log")), Path(f"{output}.outcome")
    with FileLock(f"{output}.lock"):
        if not outcome.exists():
            failure = ""
            try:
                with (
                    progress.working(f"building {title}", title, job.latest),
                    _instrumented(job, argv, folder, path) as (words, variables),
                ):
                    job.run(words, cwd=folder, env=variables, logs_output=True)
            except HarnessError as error:
                failure = f"{title}: the `build` command failed: {error}"
            outcome.write_text(failure, encoding="utf-8")
    if failure := outcome.read_text(encoding="utf-8"):
        raise BuildError(failure, job.log)


def go_module_folder(argv: Sequence[str], folder: Path) -> Path | None:
    """That of the module in which a command runs Go."""
    inner = _go_folder(argv, folder.resolve())
    return next(filter(checkout.go_module, (inner, *inner.parents)), None)


def _go_folder(argv: Sequence[str], folder: Path) -> Path:
    """Where a command runs Go, as far as its words tell. Go and make both take `-C FOLDER`."""
    words = [part for word in argv for part in word.split("=", 1)]
    if "-C" in words[:-1] and (folder / words[words.index("-C") + 1]).is_dir():
        return (folder / words[words.index("-C") + 1]).resolve()
    return folder


@contextlib.contextmanager
def _instrumented(
    job: Job, argv: Sequence[str], folder: Path, path: str
) -> Iterator[tuple[Sequence[str], dict[str, str]]]:
    """The command and its variables. They reach Go through make or a script too."""
    runs_go = Path(argv[0]).name == "go"
    go = argv[0] if runs_go else shutil.which("go", path=path)
    answer = ""
    if go and settings.instruments():
        # If the build needs this Go, it is about to say what is wrong with it.
        with contextlib.suppress(HarnessError):
            question = [go, *overlay.QUESTION]
            answer = job.run(question, cwd=_go_folder(argv, folder), env={"PATH": path})
    if not go or not answer:
        yield argv, {"PATH": path}
        return
    with overlay.made_for(Path(go), answer) as added:
        if not added.variables:
            yield argv, {"PATH": path}
            return
        module = go_module_folder(argv, folder)
        flags = added.coverage_flags([checkout.go_module(module) or ""] if module else [])
        with _go_that_builds_with(flags, added.go, job.folder.parent) as stand_in:
            words = [str(stand_in), *argv[1:]] if runs_go else argv
            yield words, added.variables | {"PATH": f"{stand_in.parent}{os.pathsep}{path}"}


@contextlib.contextmanager
def _go_that_builds_with(flags: Sequence[str], go: Path, within: Path) -> Iterator[Path]:
    """A script named `go`, which gives the flags to `go build` and to no other command."""
    # Some machines run nothing from the temporary folder.
    with tempfile.TemporaryDirectory(prefix="go-", dir=within) as folder:
        script = Path(folder, "go")
        words = {"flags": shlex.quote(" ".join(flags)), "go": shlex.quote(str(go))}
        script.write_text(_GO.format(**words), encoding="utf-8")
        script.chmod(0o755)
        yield script
