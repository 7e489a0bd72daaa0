"""Telling whether a user's own parts have changed since their loop was kept on disk."""

import builtins
import hashlib
import inspect
import sys
from collections.abc import Iterator
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from neurosim.equations.equation import Equation

_LIBRARIES = {"neurosim", "numba", "numpy", "scipy", *sys.stdlib_module_names} - {"__main__"}
_PLAIN = bool, int, float, complex, str, bytes, np.generic, np.dtype, type(None), type(...)


def is_users(piece: object) -> bool:
    """Tell whether a class, function or module is the user's, and not a library's."""
    if isinstance(piece, ModuleType):
        home = piece.__name__
    else:
        home = getattr(piece, "__module__", "numpy")  # NumPy's ufuncs may have no module.
    if home == "builtins":  # What `exec` defines claims to be from there.
        return not any(piece is each for each in vars(builtins).values())
    return str(home).partition(".")[0] not in _LIBRARIES


def stand_in(kind: type) -> type | None:
    """Return a subclass of a user's part whose name holds a digest of all that is compiled of it.

    The cached loop is compiled for this subclass. That makes the cache notice any change, and lets
    Numba find the class by name even if a script defined it. Return None if the part reads
    something whose changes cannot be seen, in which case its loop must not be cached.
    """
    methods = [m for _, m in inspect.getmembers(kind, inspect.isfunction) if is_users(m)]
    library = [base.__qualname__ for base in kind.__mro__ if not is_users(base)]
    try:
        traits = [kind._fields, library, *_traits(methods, (), set())]  # type: ignore[attr-defined]
    except TypeError:
        return None
    name = f"{kind.__name__}_{hashlib.sha256(repr(traits).encode()).hexdigest()[:16]}"
    found: type = globals().setdefault(name, type(name, (kind,), {"__module__": __name__}))
    return found


def _traits(value: Any, names: tuple[str, ...], seen: set[object]) -> Iterator[object]:
    """Yield all that Numba would compile in of a value, and of whatever the value refers to.

    `names` are the global names and attributes that the code which reads the value uses. Raise
    ``TypeError`` for a value whose changes cannot be seen.
    """
    value = getattr(value, "py_func", value)
    if isinstance(value, _PLAIN):
        yield value
    elif isinstance(value, Equation):
        yield value.key
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, tuple | list | frozenset):
        yield len(value), getattr(value, "_fields", ())
        for item in sorted(value, key=repr) if isinstance(value, frozenset) else value:
            yield from _traits(item, names, seen)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_name
        yield from _traits(value.co_consts, names, seen)
    elif not (callable(value) or isinstance(value, ModuleType)):
        raise TypeError(f"a {type(value).__name__} may change unseen")
    elif not is_users(value):
        yield value.__name__
    else:
        yield from _traits_of_code(value, names, seen)


def _traits_of_code(value: object, names: tuple[str, ...], seen: set[object]) -> Iterator[object]:
    """Yield the traits of a user's function, module or class, unless it has been `seen`."""
    key = id(value), () if inspect.isfunction(value) else names
    if key in seen:
        return
    seen.add(key)
    if inspect.isfunction(value):
        names, namespace = value.__code__.co_names, value.__globals__
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        yield from _traits([value.__code__, value.__defaults__, cells], names, seen)
    elif isinstance(value, ModuleType):
        namespace = vars(value)
    elif isinstance(value, type) and issubclass(value, tuple):
        return
    else:
        raise TypeError(f"{value!r} may change unseen")
    yield from _traits([namespace[name] for name in names if name in namespace], names, seen)
