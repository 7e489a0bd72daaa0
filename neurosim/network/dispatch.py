"""Compiling a loop for a combination of parts."""

from collections.abc import Callable
from typing import Any

import numpy as np

from neurosim.datapath.datapath import Datapath
from neurosim.equations.equation import originals
from neurosim.jit.caching import compile_loop
from neurosim.jit.codegen.calls import make_callable
from neurosim.jit.fingerprint import is_users, stand_in
from neurosim.parts.layers import Parts

_compiled_loops: dict[tuple[object, ...], Callable[..., object]] = {}


def call_compiled(
    loop: Callable[..., object], datapath: Datapath, parts: Parts, *rest: object
) -> Any:
    """Call ``loop(paths, parts, *rest)`` as machine code, and compile it first if need be.

    Numba would work out the types of the arguments at every call, which takes longer than a short
    call does. A datapath and its copies always pass the same types to a loop, so the datapath
    remembers the machine code itself.
    """
    paths = datapath.paths
    compiled = datapath.entries.get(loop)
    if compiled is None:
        # The record type of the paths is slow to hash, but is made only once, so its id will do.
        # The types of the other arguments follow from it.
        key = loop, id(paths.dtype), *map(_type_key, parts)
        if key not in _compiled_loops:
            _compiled_loops[key] = _compile(loop, datapath, parts, rest)
        compiled = datapath.entries[loop] = _compiled_loops[key]
    return compiled(paths, parts, *rest)


def _compile(
    loop: Callable[..., object], datapath: Datapath, parts: Parts, rest: tuple[object, ...]
) -> Callable[..., object]:
    """Compile a loop for the types of some arguments, or load it from the cache on disk."""
    for equation in originals(datapath.spec.equations):
        make_callable(equation)
    typical = _with_padded_tables(parts, datapath.spec.padded)
    # A user's class can be cached on disk only through a stand-in, and not every class has one.
    classes: list[Any] = [
        stand_in(part_class) if is_users(part_class) else part_class
        for part_class in map(type, parts.listed)
    ]
    can_be_cached = None not in classes
    if can_be_cached:
        pairs = zip(classes, typical.listed, strict=True)
        typical = typical.rebuilt([part_class._make(part) for part_class, part in pairs])
    arguments = datapath.paths, typical, *rest
    return compile_loop(loop, arguments, *map(type, typical.listed), keep=can_be_cached)


def _with_padded_tables(parts: Parts, padded: frozenset[str]) -> Parts:
    """Replace each padded table by a small array with gaps between its rows.

    At some widths a table needs no padding, and Numba would take it for contiguous. The loop must
    be compiled for the general case, since it serves every width.
    """
    tables = [held for held in parts.fields() if held.signal in padded and np.ndim(held.value) == 2]
    return parts.replaced(
        {held.place: np.zeros((2, 3), held.value.dtype)[:, :2] for held in tables}
    )


def _type_key(value: object) -> object:
    """Return a key that is equal for two parts, or two fields, if Numba gives them one type."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim
    if isinstance(value, tuple):
        return type(value), *map(_type_key, value)
    return type(value)
