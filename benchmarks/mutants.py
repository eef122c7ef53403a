"""Sort the mutants that the unit tests did not catch, once mutmut has run: `make mutants`.

Three reasons follow from the change itself. mutants.yaml has the others.
"""

import ast
import json
import re
import sys
import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import yaml

_LEAST = 0.9
# What pytest exits with when all pass, and mutmut's code for a function that no test runs.
_SURVIVED = (0, 33)
_STRICTNESS = ({ast.Lt, ast.LtE}, {ast.Gt, ast.GtE})
_OPERATORS = (ast.cmpop, ast.boolop, ast.operator, ast.unaryop)
_COUNTS = re.compile(r"\b(len|int|status|stored|count)\b")
WORDING = "It changes only the wording of a message."
TIE = "It matters only if two times are equal, to the microsecond."
SAME = "It behaves the same: None for False, or `strict` of a zip whose lengths are known."
UNSORTED = "It has no test and no reason."
GIVEN = {
    change: why
    for why, changes in yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text()).items()
    for change in changes
}


def difference(old: ast.AST, new: ast.AST) -> tuple[ast.AST, ast.AST]:
    """The smallest expression or statement that holds all of the change."""
    ours, theirs = list(ast.iter_child_nodes(old)), list(ast.iter_child_nodes(new))
    if type(old) is type(new) and len(ours) == len(theirs):
        unlike = [
            pair for pair in zip(ours, theirs, strict=True) if len(set(map(ast.dump, pair))) > 1
        ]
        if len(unlike) == 1 and not isinstance(unlike[0][0], _OPERATORS):
            return difference(*unlike[0])
    return old, new


def reason(old: ast.AST, new: ast.AST) -> str:
    if isinstance(old, ast.Constant) and isinstance(new, ast.Constant):
        if isinstance(old.value, str) and isinstance(new.value, str) and " " in old.value:
            return WORDING
        if old.value is False and new.value is None:
            return SAME
    if isinstance(old, ast.Compare) and isinstance(new, ast.Compare):
        changed = [{type(a), type(b)} for a, b in zip(old.ops, new.ops, strict=True)]
        if any(pair in _STRICTNESS for pair in changed) and not _COUNTS.search(ast.unparse(old)):
            return TIE
    return UNSORTED


def survivors(results: Path, codes: dict[str, int | None]) -> Iterator[tuple[str, str]]:
    """The reason for each, and what it changes."""
    tree = ast.parse(results.with_suffix("").read_text())
    found = {node.name: node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    for key in (key for key, code in codes.items() if code in _SURVIVED):
        name = key.rpartition(".")[2]
        whole = found[re.sub(r"\d+$", "orig", name)], found[name]
        old, new = difference(*whole)
        plain = {
            re.sub(r", strict=\w+", "", ast.unparse(version)).partition("(")[2] for version in whole
        }
        why = SAME if len(plain) == 1 else reason(old, new)
        function = re.split("\\.x_|ǁ", key.rpartition("__mutmut")[0])[-1]
        change = f"{results.name.split('.')[0]}.{function}: {brief(old)} -> {brief(new)}"
        yield GIVEN.get(change, why), change


def brief(node: ast.AST) -> str:
    return textwrap.shorten(ast.unparse(node), 70, placeholder=" ...")


def main() -> int:
    reasons, total = Counter[str](), 0
    for results in sorted(Path("mutants").rglob("*.py.meta")):
        codes = json.loads(results.read_text())["exit_code_by_key"]
        if None in codes.values():
            raise SystemExit(f"{results}: mutmut has not run all of these.")
        total += len(codes)
        for why, change in survivors(results, codes):
            reasons[why] += 1
            if why == UNSORTED:
                print(change)
    caught = total - reasons.total()
    print(f"{caught} of {total} mutants were caught: {caught / total:.1%} (goal {_LEAST:.0%})")
    for why, count in reasons.most_common():
        print(f"{count:5} {why}")
    return int(caught < _LEAST * total or UNSORTED in reasons)


if __name__ == "__main__":
    sys.exit(main())
