"""Letting compiled loops call the methods of parts, and plain helper functions."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import types
from numba.extending import overload, register_jitable

from neurosim.jit import caching

Function = TypeVar("Function", bound=Callable[..., Any])

DEFAULTS: dict[object, Callable[..., object]] = {}
"""For each `optional_method`, the function that runs if a part lacks the method."""

_OPTIONS = {"no_cfunc_wrapper": True, **caching.OPTIONS}
_INLINE = {"forceinline": True, **_OPTIONS}


def inlined(function: Function) -> Function:
    """Mark a plain function as a helper that the methods of parts may call.

    Compiled code can only call functions that are marked. It gets a copy of the helper at each
    call. Python still calls the function as it is.
    """
    return register_jitable(**_INLINE)(function)


def outlined(function: Function) -> Function:
    """Mark a long helper as callable from compiled code, where all calls share one copy of it."""
    return register_jitable(forceinline=False, **_OPTIONS)(function)


def replaces(plain: Function) -> Callable[[Callable[..., object]], Function]:
    """Make compiled code run the decorated function wherever the source calls `plain`.

    The decorated function must give the same results more quickly. The visible step and the export
    still use `plain`.
    """

    def register(quick: Callable[..., object]) -> Function:
        overload(plain, jit_options=_INLINE, strict=False)(functools.wraps(plain)(lambda *_: quick))
        return plain

    return register


def unless_empty(otherwise: Callable[..., object]) -> Callable[[Function], Function]:
    """Inline a function of a tuple of parts, but run `otherwise` if that first argument is empty.

    Numba could not compile the function for a tuple whose items have no type.
    """

    def register(function: Function) -> Function:
        @functools.wraps(function)
        def call(parts: tuple[object, ...], *arguments: object) -> object:
            return (function if parts else otherwise)(parts, *arguments)

        choose = functools.wraps(function)(lambda parts, *_: function if len(parts) else otherwise)
        overload(call, jit_options=_INLINE, strict=False)(choose)
        return cast(Function, call)

    return register


def part_method(call: Function, default: Callable[..., object] | None = None) -> Function:
    """Let compiled code call a part's method: ``learn(rule, ...)`` runs ``rule.learn(...)``.

    `call` is a function that does so in Python, and has the method's name. Numba's own
    ``overload_method`` fails on a part without fields.
    """

    @overload(call, jit_options=_INLINE, strict=False)
    @functools.wraps(call)
    def choose(part: types.BaseNamedTuple, *_: types.Type) -> object:
        return getattr(part.instance_class, call.__name__, default)

    return call


def optional_method(default: Function) -> Function:
    """Return a function that calls a part's method of the same name, or else `default`."""

    @functools.wraps(default)
    def call(part: object, *arguments: object) -> object:
        return getattr(type(part), default.__name__, default)(part, *arguments)

    DEFAULTS[call] = default
    return cast(Function, part_method(call, default))
