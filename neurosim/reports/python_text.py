"""Spelling values and calls as the Python that repeats them."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from neurosim.formats.parse import Format

LONGEST_ARRAY = 100


class Code(str):
    """Text that is already Python, such as the name of a variable."""

    def __repr__(self) -> str:
        return str(self)


def spell(value: Any) -> str:
    """Return Python for a value: a learner with its changed parameters, a format as its text."""
    if inspect.isfunction(value) or inspect.isclass(value):
        return "ns." * value.__module__.startswith("neurosim.") + value.__name__
    if hasattr(value, "get_params"):
        return spell_call(type(value), **value.get_params(deep=False))
    if isinstance(value, Format):
        return repr(str(value))
    if isinstance(value, np.ndarray | np.generic):
        short = value.size <= LONGEST_ARRAY
        return spell(value.tolist()) if short else f"<array of shape {value.shape}>"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{spell(k)}: {spell(v)}" for k, v in value.items()) + "}"
    if type(value) is tuple:
        return f"({', '.join(map(spell, value))}{',' if len(value) == 1 else ''})"
    if isinstance(value, list):
        whole = len(value) > 3 and all(type(each) is int for each in value)
        if whole and value == list(range(value[0], value[0] + len(value))):
            return f"range({value[0]}, {value[-1] + 1})"
        return f"[{', '.join(map(spell, value))}]"
    return "ns." * (_is_ours(value) and not isinstance(value, Code)) + repr(value)


def spell_call(function: Callable[..., Any], /, *arguments: Any, **options: Any) -> str:
    """Return Python for a call, leaving out the options that have their default values.

    Examples
    --------
    >>> import neurosim as ns
    >>> spell_call(ns.read_table, Code("path"), label=0, missing="error")
    'ns.read_table(path, label=0)'
    """
    defaults = {n: spell(p.default) for n, p in inspect.signature(function).parameters.items()}
    changed = [f"{n}={spell(v)}" for n, v in options.items() if spell(v) != defaults.get(n)]
    return f"{spell(function)}({', '.join([*map(spell, arguments), *changed])})"


def with_imports(*lines: str) -> list[str]:
    """Return lines of Python after the imports that they need."""
    imports = ["import neurosim as ns"]
    if any("= sklearn.datasets." in line for line in lines):
        imports.append("import sklearn.datasets")
    return [*imports, *lines]


def _is_ours(value: Any) -> bool:
    return type(value).__module__.startswith("neurosim.")
