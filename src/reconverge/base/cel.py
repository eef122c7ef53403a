"""The Common Expression Language. The only module that uses cel-expr-python."""

import functools
import importlib
from collections.abc import Callable, Mapping
from typing import Any

_EXTENSIONS = ("Strings", "Optional", "Lists", "Math", "Bindings")


class TooCostlyError(Exception):
    """An expression has used up the 10,000 turns of its loops, a number that the library fixes."""


@functools.cache
def compiled(source: str, lists: tuple[str, ...]) -> Callable[[Mapping[str, Any]], bool]:
    """A test on some named lists. Both it and this raise ValueError, with CEL's own words."""
    try:
        cel = importlib.import_module("cel_expr_python.cel")
    except ImportError:
        raise ValueError("CEL has no package for this Python. Use Python 3.14") from None
    modules = {
        n: importlib.import_module(f"cel_expr_python.ext.ext_{n.lower()}") for n in _EXTENSIONS
    }
    any_list = cel.Type.List(cel.Type.DYN)
    adding = cel.Overload("list_sum", cel.Type.DYN, [any_list], is_member=True, impl=sum)
    language = cel.NewEnv(
        variables=dict.fromkeys(lists, any_list),
        extensions=[getattr(module, f"Ext{name}")() for name, module in modules.items()],
        functions=[cel.FunctionDecl("sum", [adding])],
    )
    try:
        expression = language.compile(source)
    except RuntimeError as error:
        raise ValueError(_briefly(error)) from None

    def holds(data: Mapping[str, Any]) -> bool:
        try:
            result = expression.eval(data=data)
        except RuntimeError as error:
            if "budget" not in str(error).lower():
                raise
            raise TooCostlyError from None
        if result.type() == cel.Type.ERROR:
            raise ValueError(_briefly(result.value()))
        if not isinstance(answer := result.value(), bool):
            raise ValueError(f"it gives {result.plain_value()!r}, and not true or false")
        return answer

    return holds


def _briefly(error: object) -> str:
    """Without its code, and without the lines that point into the expression."""
    return str(error).partition("\n")[0].partition(": ")[2].removeprefix("ERROR: <input>:")
