"""Letting compiled loops call the methods of parts, and plain helper functions."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba.extending import overload, register_jitable

from neurosim.jit import caching

Function = TypeVar("Function", bound=Callable[..., Any])

DEFAULTS: dict[Any, Any] = {}
"""What each `optional_method` does for a part that lacks the method."""

_OPTIONS = {"no_cfunc_wrapper": True, **caching.OPTIONS}
_INLINE = {"forceinline": True, **_OPTIONS}


def inlined(function: Function) -> Function:
    """Let a part's method call a plain helper function, in compiled code and in Python."""
    return register_jitable(**_INLINE)(function)


def outlined(function: Function) -> Function:
    """Do the same for a long helper, which is compiled once instead of at each call."""
    return register_jitable(forceinline=False, **_OPTIONS)(function)


def replaces(plain: Function) -> Callable[[Callable[..., Any]], Function]:
    """Have compiled code run the decorated function, a quicker way to what a `plain` one does."""

    def register(quick: Callable[..., Any]) -> Function:
        overload(plain, jit_options=_INLINE, strict=False)(functools.wraps(plain)(lambda *_: quick))
        return plain

    return register


def unless_empty(otherwise: Callable[..., Any]) -> Callable[[Function], Function]:
    """Inline a function of a tuple of parts, but run `otherwise` if that first argument is empty.

    Numba could not compile the function for a tuple whose items have no type.
    """

    def register(function: Function) -> Function:
        @functools.wraps(function)
        def call(parts: tuple[Any, ...], *arguments: Any) -> Any:
            return (function if parts else otherwise)(parts, *arguments)

        choose = functools.wraps(function)(lambda parts, *_: function if len(parts) else otherwise)
        overload(call, jit_options=_INLINE, strict=False)(choose)
        return cast(Function, call)

    return register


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

    @functools.wraps(default)
    def call(part: Any, *arguments: Any) -> Any:
        return getattr(type(part), default.__name__, default)(part, *arguments)

    DEFAULTS[call] = default
    return cast(Function, part_method(call, default))
