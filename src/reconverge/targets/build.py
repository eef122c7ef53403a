"""A target's own build command."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from filelock import FileLock

from reconverge.base import progress, settings
from reconverge.base.errors import BadInputError, HarnessError
from reconverge.programs import checkout
from reconverge.programs.instrumentation import cargo, go_script, overlay
from reconverge.programs.job import FailedError, Job


class BuildError(FailedError, BadInputError):
    """The user's code does not build."""


def once(
    title: str,
    argv: Sequence[str],
    *,
    folder: Path,
    path: str,
    output: Path,
    crates: Path | None = None,
) -> None:
    """Run it in `folder`, with the user's own network, unless another worker has.

    The Rust crates within the folder `crates` get coverage counters.
    """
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
                    counting = cargo.variables(crates, argv, folder, path) if crates else {}
                    _run(job, words, folder, variables, counting)
            except HarnessError as error:
                failure = f"{title}: the `build` command failed: {error}"
            outcome.write_text(failure, encoding="utf-8")
    if failure := outcome.read_text(encoding="utf-8"):
        raise BuildError(failure, job.log)


def _run(
    job: Job, argv: Sequence[str], folder: Path, variables: dict[str, str], counting: dict[str, str]
) -> None:
    try:
        job.run(argv, cwd=folder, env=variables | counting, logs_output=True)
    except FailedError:
        if not counting or not cargo.MAY_BE_OUR_DOING.search(job.log.read_bytes()):
            raise
        progress.say("the build failed with coverage counters, so it runs again without them")
        job.run(argv, cwd=folder, env=variables, logs_output=True)


def go_module_folders(argv: Sequence[str], folder: Path) -> list[Path]:
    """That of the module in which a command runs Go, after that of a module which it wraps."""
    inner = _go_folder(argv, folder.resolve())
    if not (module := next(filter(checkout.go_module, (inner, *inner.parents)), None)):
        return []
    wrapped = checkout.wrapped_module(module)
    return [wrapped, module] if wrapped else [module]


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
    """The command and its variables. Our `go` comes first on the PATH, for make or a script."""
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
        if not added.flag:
            yield argv, {"PATH": path}
            return
        modules = [checkout.go_module(place) or "" for place in go_module_folders(argv, folder)]
        # Some machines run nothing from the temporary folder.
        with tempfile.TemporaryDirectory(prefix="go-", dir=job.folder.parent) as scripts:
            script = go_script.write(Path(scripts), Path(go), added, modules)
            words = [str(script), *argv[1:]] if runs_go else argv
            yield words, {"PATH": f"{scripts}{os.pathsep}{path}"}
