"""Spelling values and calls as the Python that repeats them."""

import inspect
from collections.abc import Callable

import numpy as np

from neurosim.formats.parse import Format

LONGEST_ARRAY = 100


class Code(str):
    """Text that is already Python, such as the name of a variable."""

    def __repr__(self) -> str:
        return str(self)


def spell(value: object) -> str:
    """Return the Python that makes a value. A learner is spelled with its changed parameters."""
    if inspect.isfunction(value) or inspect.isclass(value):
        return _prefix(value.__module__) + value.__name__
    if hasattr(value, "get_params"):
        return spell_call(type(value), **value.get_params(deep=False))
    if isinstance(value, Format):
        return repr(str(value))
    if isinstance(value, np.ndarray | np.generic):
        is_short = value.size <= LONGEST_ARRAY
        return spell(value.tolist()) if is_short else f"<array of shape {value.shape}>"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{spell(k)}: {spell(v)}" for k, v in value.items()) + "}"
    if type(value) is tuple:
        items = ", ".join(map(spell, value))
        return f"({items},)" if len(value) == 1 else f"({items})"
    if isinstance(value, list):
        if _is_range(value):
            return f"range({value[0]}, {value[-1] + 1})"
        return f"[{', '.join(map(spell, value))}]"
    if isinstance(value, Code):
        return str(value)
    return _prefix(type(value).__module__) + repr(value)


def spell_call(function: Callable[..., object], /, *arguments: object, **options: object) -> str:
    """Return Python for a call, leaving out the options that have their default values.

    Examples
    --------
    >>> import neurosim as ns
    >>> spell_call(ns.read_table, Code("path"), label=0, missing="error")
    'ns.read_table(path, label=0)'
    """
    parameters = inspect.signature(function).parameters
    defaults = {name: spell(parameter.default) for name, parameter in parameters.items()}
    spelled = {name: spell(value) for name, value in options.items()}
    changed = [f"{name}={text}" for name, text in spelled.items() if text != defaults.get(name)]
    return f"{spell(function)}({', '.join([*map(spell, arguments), *changed])})"


def with_imports(*lines: str) -> list[str]:
    """Return lines of Python after the imports that they need."""
    imports = ["import neurosim as ns"]
    if any("= sklearn.datasets." in line for line in lines):
        imports.append("import sklearn.datasets")
    return [*imports, *lines]


def _prefix(module: str) -> str:
    """Return what a program writes before a name that is defined in some module."""
    return "ns." if module.startswith("neurosim.") else ""


def _is_range(values: list[object]) -> bool:
    """Tell whether a list counts up by one, and is long enough to read better as a range."""
    numbers = [value for value in values if type(value) is int]
    return len(numbers) > 3 and values == list(range(numbers[0], numbers[0] + len(numbers)))
