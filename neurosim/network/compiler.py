"""Compiling a loop for a combination of parts, and keeping the result on disk."""

import functools
import hashlib
import threading
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

import numba
import numpy as np
from numba.extending import overload, register_jitable

from neurosim.numerics.codegen.calls import make_callable
from neurosim.numerics.datapath import Datapath

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "fastmath": False, "no_cfunc_wrapper": True}
# Counters and constants stay in registers only if the whole step is one function.
_INLINE = {"forceinline": True, **_OPTIONS}
_lock = threading.Lock()
_entries: dict[Any, Any] = {}


def inlined(function: Function) -> Function:
    """Let a part's method call a plain helper function, in compiled code and in Python."""
    return register_jitable(**_INLINE)(function)


def outlined(function: Function) -> Function:
    """Do the same for a long helper, which is compiled once instead of at each call."""
    return register_jitable(forceinline=False, **_OPTIONS)(function)


def part_method(call: Function) -> Function:
    """Make a function, in compiled code, stand for its first argument's method of the same name.

    Numba's own ``overload_method`` fails on a part without fields.
    """

    @overload(call, jit_options=_INLINE, strict=False)
    @functools.wraps(call)
    def choose(part: Any, *_: Any) -> Any:
        return getattr(part.instance_class, call.__name__, None)

    return call


def call_compiled(loop: Callable[..., Any], datapath: Datapath, *arguments: Any) -> Any:
    """Call a loop, compiled for this build and these arguments, with a path in an array first.

    Numba would work out the types at every call, which takes longer than a short call does. A
    datapath and its copies always pass a loop the same ones, so they remember the machine code.
    """
    paths = datapath.paths
    if (entry := datapath.entries.get(loop)) is None:
        key = loop, datapath.build, datapath.equations, _outline(arguments)
        if key not in _entries:
            parts: list[Any] = [
                type(p) for held in arguments if isinstance(held, tuple) for p in held
            ]
            with _lock:
                dispatcher = _dispatcher(loop, datapath.build, datapath.equations, tuple(parts))
            _entries[key] = dispatcher.compile(tuple(map(numba.typeof, (paths, *arguments))))
        entry = datapath.entries[loop] = _entries[key]
    return entry(paths, *arguments)


def _outline(value: Any) -> Any:
    """Return all of a value that its Numba type depends on."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.c_contiguous, value.flags.writeable
    return (type(value), *map(_outline, value)) if isinstance(value, tuple) else type(value)


@functools.cache
def _dispatcher(loop: Any, build: str, equations: tuple[Any, ...], parts: tuple[type, ...]) -> Any:
    for equation in equations:
        make_callable(equation)
    # Numba names a cache file after the function, and watches only the function's own source
    # file. A name of its own for each build keeps stale and foreign code out.
    pieces = [f"{piece.__module__}.{piece.__qualname__}" for piece in (loop, *parts, *equations)]
    digest = hashlib.sha256(repr((pieces, _source_digest())).encode()).hexdigest()[:16]
    twin = FunctionType(loop.__code__, loop.__globals__, loop.__name__)
    twin.__qualname__ = f"{loop.__name__}_{build}_{digest}"
    jit = functools.partial(numba.njit, twin, nogil=True, **_OPTIONS)
    try:
        # An edit to a user's part would go unnoticed, so that is compiled afresh in each run.
        return jit(cache=all(piece.startswith("neurosim.") for piece in pieces))
    except RuntimeError:  # No folder can be written to.
        return jit(cache=False)


@functools.cache
def _source_digest() -> str:
    package = Path(__file__).parent.parent
    sources = sorted(p for name in ("numerics", "network") for p in (package / name).rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
