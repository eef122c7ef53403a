"""Python, with coverage.py. `programs/instrumentation/python` holds what runs in the target."""

import ast
import builtins
import contextlib
import functools
import importlib.util
import re
import tokenize
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from reconverge.base import git, progress
from reconverge.base.errors import HarnessError
from reconverge.programs import instrumentation
from reconverge.reports.coverage.measured import Branch
from reconverge.targets.release import Release
from reconverge.trial.counters.language import (
    Counted,
    NotMeasuredError,
    ProcessStart,
    Reading,
    by_lines,
)

if TYPE_CHECKING:
    from coverage.parser import PythonParser

_OF_THE_OFFICIAL_CLIENT = re.compile(
    r"(create|read|get|list|patch|replace|delete)_(collection_)?"
    r"(namespace|cluster_|node|persistent_volume|custom_resource|\w+_for_all_namespaces)\w*"
)
_VERBS = ("get", "list", "create", "update", "replace", "patch", "apply", "delete")
_CLIENT = re.compile(r"(?i)(client|api)(\(\))?$")
_BROAD = (BaseException, Exception, RuntimeError, OSError, TimeoutError)
_RUNS_LATER = (ast.FunctionDef, ast.AsyncFunctionDef)


def prepare(release: Release) -> None:
    _coverage_py()


def _coverage_py() -> str:
    spec = importlib.util.find_spec("coverage")
    if not spec or not spec.origin:
        raise HarnessError("the package coverage is missing. Install reconverge again.")
    return spec.origin


@contextlib.contextmanager
def counting(start: ProcessStart, release: Release) -> Iterator[dict[str, str]]:
    yield {instrumentation.LINES: str(start.folder), instrumentation.COVERAGE_PY: _coverage_py()}


def read(folder: Path, release: Release) -> Reading | None:
    assert release.own
    ran: dict[str, set[int]] = defaultdict(set)
    for saved in folder.glob("*/*.lines"):
        for file, lines in ast.literal_eval(saved.read_text(encoding="utf-8")).items():
            ran[file].update(lines)
    if not ran and (reason := next(folder.glob("*/why-not"), None)):
        raise NotMeasuredError(reason.read_text(encoding="utf-8"))
    # The coverage is saved with its source, and a file that git ignores may hold credentials.
    folder, files = release.own.folder, {}
    inside = [file for file in ran if Path(file).is_relative_to(folder)]
    if inside and git.checkout_of(folder):
        listed = git.ask(folder, "-c", "core.quotePath=false", "check-ignore", "--", *inside)
        for ignored in listed.splitlines():
            ran.pop(ignored, None)
    for file, lines in ran.items():
        own = re.search(release.own.pattern, file)
        if own and Path(file).is_file() and (parsed := _parsed(file, Path(file).stat().st_mtime)):
            parser, branches = parsed
            first_lines = parser.translate_lines(lines)
            statements = {line: line in first_lines for line in parser.statements}
            files[own.groups()[-1]] = Counted(parser.text, statements, branches)
    return by_lines(files, release.own)


@functools.cache
def _parsed(file: str, _changed_at: float) -> tuple["PythonParser", list[Branch]] | None:
    # Importing it takes a tenth of a second, which no other language should pay.
    from coverage.parser import PythonParser  # noqa: PLC0415

    try:
        with tokenize.open(file) as opened, warnings.catch_warnings(action="ignore"):
            text = opened.read()
            tree, parser = ast.parse(text), PythonParser(text, file)
            parser.parse_source()
    except SyntaxError as error:
        progress.say(f"{file} is missing from the coverage, since our Python says: {error.msg}")
        return None
    branches = _branches(tree, parser.first_line)
    return parser, sorted(branches, key=lambda branch: branch.line)


def _branches(tree: ast.AST, first_line: Callable[[int], int]) -> Iterator[Branch]:
    for attempt in ast.walk(tree):
        if not isinstance(attempt, ast.Try | ast.TryStar):
            continue
        nodes = list(_run_at_once(attempt.body))
        calls = sorted({line for node in nodes for line in _lines_on_a_stack(node)})
        named = sorted(
            {first_line(n.lineno) for n in nodes if isinstance(n, ast.Call) and _is_api(n)}
        )
        for clause in attempt.handlers:
            if calls and _may_catch_an_api_error(clause.type):
                yield Branch(
                    line=clause.lineno,
                    condition=f"except {ast.unparse(clause.type)}" if clause.type else "except",
                    body=(clause.body[0].lineno, 0, clause.end_lineno or clause.lineno, 1),
                    calls=calls,
                    names_an_api_call=bool(named),
                    api_statements=named,
                )


def _run_at_once(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    for node in nodes:
        if not isinstance(node, _RUNS_LATER):
            yield node
            yield from _run_at_once(ast.iter_child_nodes(node))


def _lines_on_a_stack(node: ast.AST) -> Iterator[int]:
    """Those that a frame may be at while this calls something."""
    if isinstance(node, ast.Call):
        yield node.func.end_lineno or node.lineno
    if isinstance(node, ast.Call | ast.Await | ast.With | ast.AsyncWith | ast.For | ast.AsyncFor):
        yield node.lineno


def _is_api(call: ast.Call) -> bool:
    if not isinstance(method := call.func, ast.Attribute):
        return False
    is_a_verb = method.attr in _VERBS and _CLIENT.search(ast.unparse(method.value))
    return bool(is_a_verb or _OF_THE_OFFICIAL_CLIENT.fullmatch(method.attr))


def _may_catch_an_api_error(caught: ast.expr | None) -> bool:
    """No fault makes a client raise a KeyError, say."""
    if isinstance(caught, ast.Tuple):
        return any(map(_may_catch_an_api_error, caught.elts))
    name = ast.unparse(caught) if caught else "BaseException"
    if isinstance(known := getattr(builtins, name, None), type):
        return known in _BROAD or issubclass(known, ConnectionError)
    return not name.endswith("CancelledError")
