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

_entries: dict[Any, Any] = {}


def call_compiled(loop: Callable[..., Any], datapath: Datapath, parts: Parts, *rest: Any) -> Any:
    """Call a loop, compiled for these arguments, with the paths and the parts first.

    Numba would work out the types at every call, which takes longer than a short call does. A
    datapath and its copies always pass a loop the same ones, so they remember the machine code.
    """
    paths = datapath.paths
    if (entry := datapath.entries.get(loop)) is None:
        # Layouts are made once, and are slow to hash. The other arguments follow from the layout.
        key = loop, id(paths.dtype), *map(_outline, parts)
        if key not in _entries:
            for equation in originals(datapath.spec.equations):
                make_callable(equation)
            kinds: list[Any] = [stand_in(k) if is_users(k) else k for k in map(type, parts.listed)]
            typical = _with_gaps(parts, datapath.spec.padded)
            if keep := None not in kinds:
                pairs = zip(kinds, typical.listed, strict=True)
                typical = typical.rebuilt([kind._make(part) for kind, part in pairs])
            _entries[key] = compile_loop(
                loop, (paths, typical, *rest), *map(type, typical.listed), keep=keep
            )
        entry = datapath.entries[loop] = _entries[key]
    return entry(paths, parts, *rest)


def _with_gaps(parts: Parts, padded: frozenset[str]) -> Parts:
    """Show each padded table as one with gaps, as it has at most widths."""
    tables = [held for held in parts.fields() if held.signal in padded and np.ndim(held.value) == 2]
    return parts.replaced(
        {held.place: np.zeros((2, 3), held.value.dtype)[:, :2] for held in tables}
    )


def _outline(value: Any) -> Any:
    """Return all of a part or field that its Numba type depends on."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim
    return (type(value), *map(_outline, value)) if isinstance(value, tuple) else type(value)
