"""Reading the source of a part's method, which is the only statement of what the part does."""

import ast
import builtins
import functools
import inspect
import textwrap
from collections import ChainMap, Counter
from typing import Any, NamedTuple


class Source(NamedTuple):
    """A function's syntax tree, with the line numbers of its file.

    Attributes
    ----------
    tree : ast.FunctionDef
    file : str
    reassigned : set of str
        The names that are bound more than once, and so may not stand for one value.
    """

    tree: ast.FunctionDef
    file: str
    reassigned: set[str]


@functools.cache
def source_of(function: Any) -> Source | None:
    """Return a function's source, or None if Python did not keep it, as after ``exec``."""
    try:
        lines, first = inspect.getsourcelines(function)
        tree = ast.parse(textwrap.dedent("".join(lines))).body[0]
    except (OSError, SyntaxError):
        return None
    if not isinstance(tree, ast.FunctionDef):
        return None
    bindings = Counter([argument.arg for argument in tree.args.args] + assigned_in(tree))
    reassigned = {name for name, times in bindings.items() if times > 1}
    return Source(ast.increment_lineno(tree, first - 1), function.__code__.co_filename, reassigned)


def assigned_in(node: ast.AST) -> list[str]:
    """Return a name for each assignment within a statement."""
    names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def outer_names(function: Any) -> ChainMap[str, Any]:
    """Return what a function sees beside its own variables."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    enclosing = {name: cell.cell_contents for name, cell in cells}
    return ChainMap(enclosing, function.__globals__, vars(builtins))


def python_function(value: Any) -> Any:
    """Return a function, or the one behind what Numba has compiled; for all else None."""
    value = getattr(value, "py_func", value)
    return value if inspect.isfunction(value) else None
