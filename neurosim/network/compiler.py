"""Compiling a loop for a combination of parts."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from numba.extending import overload, register_jitable

from neurosim.network.parts import Parts
from neurosim.numerics import caching
from neurosim.numerics.codegen.calls import make_callable
from neurosim.numerics.datapath import Datapath

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"no_cfunc_wrapper": True, **caching.OPTIONS}
_INLINE = {"forceinline": True, **_OPTIONS}
_entries: dict[Any, Any] = {}


def inlined(function: Function) -> Function:
    """Let a part's method call a plain helper function, in compiled code and in Python."""
    return register_jitable(**_INLINE)(function)


def outlined(function: Function) -> Function:
    """Do the same for a long helper, which is compiled once instead of at each call."""
    return register_jitable(forceinline=False, **_OPTIONS)(function)


def part_method(call: Function, default: Any = None) -> Function:
    """Make a function, in compiled code, stand for its first argument's method of the same name.

    Numba's own ``overload_method`` fails on a part without fields.
    """

    @overload(call, jit_options=_INLINE, strict=False)
    @functools.wraps(call)
    def choose(part: Any, *_: Any) -> Any:
        return getattr(part.instance_class, call.__name__, default)

    return call


def optional_method(default: Function) -> Function:
    """Do the same for a method that a part may lack. The function is what happens then."""
    return part_method(default, default)


def call_compiled(loop: Callable[..., Any], datapath: Datapath, parts: Parts, *rest: Any) -> Any:
    """Call a loop, compiled for these arguments, with a path in an array and the parts first.

    Numba would work out the types at every call, which takes longer than a short call does. A
    datapath and its copies always pass a loop the same ones, so they remember the machine code.
    """
    paths = datapath.paths
    if (entry := datapath.entries.get(loop)) is None:
        # Layouts are made once, and are slow to hash. The other arguments follow from the layout.
        key = loop, id(paths.dtype), *map(_outline, parts)
        if key not in _entries:
            equations = datapath.design.equations
            for equation in equations:
                make_callable(equation)
            typical = paths, _with_gaps(parts, datapath.design.padded), *rest
            _entries[key] = compile_loop(loop, typical, *map(type, parts), *equations)
        entry = datapath.entries[loop] = _entries[key]
    return entry(paths, parts, *rest)


def compile_loop(loop: Any, arguments: tuple[Any, ...], *pieces: Any) -> Callable[..., Any]:
    """Compile a loop for arguments of these types, which it will not check, and some `pieces`."""
    names = [f"{piece.__module__}.{piece.__qualname__}" for piece in (loop, *pieces)]
    signature = tuple(map(numba.typeof, arguments))
    # An edit to a user's part would go unnoticed, so that is compiled afresh in each run.
    ours = all(name.startswith("neurosim.") for name in names)
    return caching.loop(loop, signature, names, cache=ours)


def _with_gaps(parts: Parts, padded: frozenset[str]) -> Parts:
    """Show each padded table as one with gaps, as it has at most widths."""
    tables = [f for f in parts.fields() if f[2].signal.name in padded and np.ndim(f[3]) == 2]
    return parts.replaced({f[:2]: np.zeros((2, 3), f[3].dtype)[:, :2] for f in tables})


def _outline(value: Any) -> Any:
    """Return all of a part or field that its Numba type depends on."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim
    return (type(value), *map(_outline, value)) if isinstance(value, tuple) else type(value)
