"""Keeping compiled code on disk, under names that tell stale code from fresh."""

import contextlib
import functools
import gc
import hashlib
import pickle
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple, TypeVar

import numba
from numba.core.ccallback import CFunc
from numba.core.dispatcher import Dispatcher
from numba.core.typing import Signature

OPTIONS = {"error_model": "numpy", "fastmath": False}
LOCK = threading.RLock()
"""The lock that is held while anything compiles, so that two threads never compile the same."""

# The packages whose source shapes compiled code. An equation's key stands for its own source.
_KERNEL_SOURCES = "formats", "equations", "jit"
_LOOP_SOURCES = *_KERNEL_SOURCES, "parts", "network"

Result = TypeVar("Result")


class _CompiledLoop(NamedTuple):
    """The machine code of a loop, and the dispatcher that keeps it alive."""

    entry: Callable[..., Any]
    dispatcher: Dispatcher


_loops: dict[object, _CompiledLoop] = {}


def renamed(
    function: Callable[..., object],
    name: str,
    *identity: object,
    packages: tuple[str, ...] = _KERNEL_SOURCES,
    **more_globals: object,
) -> FunctionType:
    """Return a copy of a function that has a cache file of its own, and may see `more_globals`.

    Numba names a cache file after the function, and watches only the function's own source file.
    So the copy's name holds a digest of its `identity`, and of the `packages` that shape its code.
    """
    digest = hashlib.sha256(repr((identity, _source_digest(packages))).encode()).hexdigest()[:16]
    copy = FunctionType(function.__code__, function.__globals__ | more_globals, function.__name__)
    copy.__qualname__ = f"{name}_{digest}"
    return copy


def cfunc(function: FunctionType, signature: Signature) -> CFunc:
    """Compile a function with the calling convention of C, or load it from disk."""
    return _with_disk_cache(
        function, lambda cache: numba.cfunc(signature, cache=cache, **OPTIONS)(function)
    )


def compile_loop(
    function: Callable[..., object],
    arguments: tuple[object, ...],
    *classes: type,
    keep: bool = True,
) -> Callable[..., Any]:
    """Compile a function for the types of some example `arguments`, or load it from disk.

    `classes` are those of the parts among the arguments. Without `keep`, the disk is not used. The
    machine code that is returned runs without the GIL, and does not check its arguments' types.
    """
    signature = tuple(map(numba.typeof, arguments))
    names = [f"{function.__module__}.{function.__qualname__}"]
    names += [f"{kind.__module__}.{kind.__qualname__}" for kind in classes]
    type_names = list(map(str, signature))
    copy = renamed(function, function.__name__, names, type_names, packages=_LOOP_SOURCES)

    def compile_copy(cache: bool) -> _CompiledLoop:
        options = {"nogil": True, "no_cfunc_wrapper": True, "cache": keep and cache, **OPTIONS}
        dispatcher = numba.njit(copy, **options)
        return _CompiledLoop(dispatcher.compile(signature), dispatcher)

    key = copy.__qualname__, signature
    with LOCK:
        if key not in _loops:
            _loops[key] = _with_disk_cache(copy, compile_copy)
    return _loops[key].entry


@contextlib.contextmanager
def _without_collecting() -> Iterator[None]:
    """Pause the garbage collector, which would spend a sixth of the time on Numba's objects."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collecting()
def _with_disk_cache(function: FunctionType, compile_it: Callable[[bool], Result]) -> Result:
    """Call ``compile_it(cache)``. Replace a damaged cache, and do without an unusable one."""
    with contextlib.suppress(OSError, RuntimeError):  # There is no folder, or no room in it.
        try:
            return compile_it(True)
        except (EOFError, pickle.UnpicklingError):  # A file was cut short, as by a loss of power.
            folder = Path(numba.njit(function, cache=True).stats.cache_path)
            for file in folder.glob(f"*{function.__qualname__}*"):
                file.unlink()
            return compile_it(True)
    return compile_it(False)


@functools.cache
def _source_digest(packages: tuple[str, ...]) -> str:
    """Return a hash of all the source files of some of neurosim's packages."""
    package = Path(__file__).parent.parent
    sources = sorted(p for name in packages for p in (package / name).rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
