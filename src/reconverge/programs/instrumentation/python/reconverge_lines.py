"""Has coverage.py count the lines that a Python target runs, and keeps them saved.

Like `sitecustomize`, this runs in the target's own Python, so its syntax is that of 3.7.
"""

from __future__ import annotations

import _thread
import atexit
import contextlib
import importlib.util
import os
import re
import sys
import time
from collections.abc import Iterator
from importlib.machinery import PathFinder
from typing import Any

_EVERY = 0.2
_LIBRARY = re.compile(r"(^|/)(vendor|site-packages|lib/python[\d.]+)/")
_OTHER_TRACER = re.compile(r"(^|/)(coverage[\d.-]*|i?pdb|pudb|debugpy(/.*)?|pydevd(\.py)?)$")


def start(folder: str, own_code: re.Pattern[str]) -> None:
    """Whatever goes wrong, the target runs, and `folder` gets the reason."""
    try:
        reason = _why_not()
        if not reason:
            _Saver(folder, _traced(own_code)).start()
    except Exception as error:
        reason = f"coverage.py did not start in Python {sys.version.split()[0]}: {error!r}"
    if reason:
        with contextlib.suppress(OSError):
            _write(f"{folder}/why-not", reason)


def _why_not() -> str:
    if sys.version_info < (3, 11):  # noqa: UP036
        return "coverage.py needs Python 3.11, and the target's is {}.{}".format(*sys.version_info)
    # Python has room for one tracer, and the user's comes first.
    is_tracer = any(map(_OTHER_TRACER.search, sys.orig_argv[1:5]))
    if is_tracer or sys.gettrace() or "coverage" in sys.modules:
        return "it runs under a debugger or under your own coverage.py"
    return ""


@contextlib.contextmanager
def _our_coverage() -> Iterator[Any]:
    """Afterwards it is forgotten, so that the target imports its own copy or finds none."""
    spec = importlib.util.spec_from_file_location("coverage", os.environ["RECONVERGE_COVERAGE_PY"])
    assert spec
    assert spec.loader
    before = set(sys.modules)
    try:
        sys.modules["coverage"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["coverage"])
        yield sys.modules["coverage"]
    finally:
        # The script's folder is not on the path yet, and may have a `random.py` of its own.
        script = [os.path.dirname(sys.argv[0]) or "."]  # noqa: PTH120
        for name in set(sys.modules) - before:
            top = name.partition(".")[0]
            own = PathFinder.find_spec(top, script)
            if top == "coverage" or (own and own.origin):
                del sys.modules[name]
        sys.path_importer_cache.pop(script[0], None)


def _traced(own_code: re.Pattern[str]) -> dict[str, set[int]]:
    """The lines that have run in each file. coverage.py adds to them from now on."""
    with _our_coverage() as coverage:
        tracer = coverage.Coverage(data_file=None, config_file=False)

        # Its own settings take globs, which cannot say what the pattern of own code says.
        def should_trace(name: str, _: object) -> Any:
            answer = coverage.disposition.disposition_init(
                tracer._core.file_disposition_class, name
            )
            if name.endswith(".py"):
                answer.source_filename = os.path.abspath(name)  # noqa: PTH100 (it follows no link)
                found = own_code.search(answer.source_filename)
                answer.trace = bool(found and not _LIBRARY.search(found.groups()[-1]))
            return answer

        tracer._should_trace = should_trace
        tracer._warn = lambda *_, **__: None
        # The tracer in C is built for our Python alone. From 3.12 on, this one costs less anyway.
        tracer.set_option("run:core", "sysmon" if sys.version_info >= (3, 12) else "ctrace")
        tracer.start()
        # To read them through `get_data` would fill a database each time.
        lines: dict[str, set[int]] = tracer._collector.data
        return lines


class _Saver:
    """coverage.py saves at a clean exit, which a crash fault does not allow."""

    def __init__(self, folder: str, lines: dict[str, set[int]]) -> None:
        self._folder = folder
        self._lines = lines
        self._saved = 0

    def start(self) -> None:
        self._start_thread()
        os.register_at_fork(after_in_child=self._start_thread)
        atexit.register(self._save)

    def _start_thread(self) -> None:
        self._lock = _thread.allocate_lock()
        # `threading` does not list such a thread, so a target that joins them all does not wait.
        with contextlib.suppress(RuntimeError):
            _thread.start_new_thread(self._keep_saving, (time.sleep,))

    def _keep_saving(self, sleep: Any) -> None:
        while True:
            sleep(_EVERY)
            self._save()

    def _save(self) -> None:
        with self._lock, contextlib.suppress(OSError):
            files = self._lines.copy()
            count = sum(map(len, files.values()))
            if count != self._saved:
                lines = {name: list(numbers) for name, numbers in files.items()}
                _write(f"{self._folder}/{os.getpid()}.lines", ascii(lines))
                self._saved = count


def _write(path: str, text: str) -> None:
    draft = f"{path}.{os.getpid()}.draft"
    with open(draft, "w", encoding="utf-8") as file:  # noqa: PTH123
        file.write(text)
    os.replace(draft, path)  # noqa: PTH105
