"""Reading the source code of a part's methods.

The source shows which equations a network uses, and it is what the exporters translate.
"""

import ast
import builtins
import functools
import inspect
import textwrap
from collections import ChainMap, Counter
from collections.abc import Callable
from typing import Any, NamedTuple


class ParsedFunction(NamedTuple):
    """The source code of one function, parsed.

    Attributes
    ----------
    tree : ast.FunctionDef
        The syntax tree, with the line numbers that the function has in its file.
    file : str
        The path of that file.
    reassigned : set of str
        The variables that are assigned more than once, and so may not stand for a single value.
    """

    tree: ast.FunctionDef
    file: str
    reassigned: set[str]


@functools.cache
def source_of(function: Callable[..., object]) -> ParsedFunction | None:
    """Parse a function. Return None if Python has not kept its source, as after ``exec``."""
    try:
        lines, first = inspect.getsourcelines(function)
        tree = ast.parse(textwrap.dedent("".join(lines))).body[0]
    except (OSError, SyntaxError):
        return None
    if not isinstance(tree, ast.FunctionDef):
        return None
    bindings = Counter([argument.arg for argument in tree.args.args] + assigned_in(tree))
    reassigned = {name for name, times in bindings.items() if times > 1}
    ast.increment_lineno(tree, first - 1)
    return ParsedFunction(tree, function.__code__.co_filename, reassigned)


def assigned_in(node: ast.AST) -> list[str]:
    """Return the variables that a statement assigns to, once for each assignment."""
    names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def outer_names(function: Callable[..., object]) -> ChainMap[str, Any]:
    """Return the enclosing, global and built-in names that a function can see."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    enclosing = {name: cell.cell_contents for name, cell in cells}
    return ChainMap(enclosing, function.__globals__, vars(builtins))


def python_function(value: object) -> Any:
    """Return the Python function behind a value, which Numba may have compiled, or else None."""
    value = getattr(value, "py_func", value)
    return value if inspect.isfunction(value) else None
