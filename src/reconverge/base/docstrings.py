"""The text under a field of a class.

pydantic can read it as it makes each class, but that takes a third of a command's start.
"""

import ast
import functools
import inspect
import itertools
import textwrap


def of_field(kind: type, name: str) -> str:
    """From the nearest class that declares the field. Empty if it has none there."""
    owner = next(base for base in kind.__mro__ if name in inspect.get_annotations(base))
    return _of_own_fields(owner).get(name, "")


@functools.cache
def _of_own_fields(kind: type) -> dict[str, str]:
    [definition] = ast.parse(textwrap.dedent(inspect.getsource(kind))).body
    assert isinstance(definition, ast.ClassDef)
    return {
        ast.unparse(field.target): inspect.cleandoc(text.value.value)
        for field, text in itertools.pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
        if isinstance(text.value, ast.Constant) and isinstance(text.value.value, str)
    }
