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
from typing import Any

import numba

OPTIONS = {"error_model": "numpy", "fastmath": False}
LOCK = threading.RLock()
"""Held while anything compiles, so that threads do not each compile the same."""

_OF_KERNELS = "formats", "equations", "jit"  # An equation's key stands for its own source.
_OF_LOOPS = *_OF_KERNELS, "parts", "network"
_loops: dict[Any, Any] = {}


def renamed(
    function: Any, name: str, *identity: Any, packages: tuple[str, ...] = _OF_KERNELS, **names: Any
) -> Any:
    """Return a twin of a function, with further global `names`, and a cache of its own.

    Numba names a cache file after the function, and watches only the function's own source file.
    So the twin's name holds a digest of its `identity`, and of the `packages` that shape its code.
    """
    digest = hashlib.sha256(repr((identity, _source_digest(packages))).encode()).hexdigest()[:16]
    twin = FunctionType(function.__code__, function.__globals__ | names, function.__name__)
    twin.__qualname__ = f"{name}_{digest}"
    return twin


def cfunc(function: Any, signature: Any) -> Any:
    """Compile a C function."""
    return _on_disk(
        function, lambda cache: numba.cfunc(signature, cache=cache, **OPTIONS)(function)
    )


def compile_loop(
    function: Any, arguments: tuple[Any, ...], *classes: type, keep: bool = True
) -> Callable[..., Any]:
    """Compile a function for arguments like these, which hold instances of some `classes`.

    It runs without the GIL, and checks no argument's type. `keep` lets it be kept on disk.
    """
    signature = tuple(map(numba.typeof, arguments))
    names = [f"{piece.__module__}.{piece.__qualname__}" for piece in (function, *classes)]
    twin = renamed(
        function, function.__name__, names, list(map(str, signature)), packages=_OF_LOOPS
    )
    jit = functools.partial(numba.njit, twin, nogil=True, no_cfunc_wrapper=True, **OPTIONS)
    with LOCK:
        key = twin.__qualname__, signature
        if key not in _loops:
            _loops[key] = _on_disk(twin, lambda kept: _entry(jit(cache=keep and kept), signature))
    entry: Callable[..., Any] = _loops[key][1]
    return entry


def _entry(dispatcher: Any, signature: Any) -> tuple[Any, Any]:
    """Return the machine code last, and before it the dispatcher that keeps it alive."""
    return dispatcher, dispatcher.compile(signature)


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
def _on_disk(function: Any, compile_: Callable[[bool], Any]) -> Any:
    """Compile with the cache, mending it if need be, or else without."""
    with contextlib.suppress(OSError, RuntimeError):  # No folder, or no room in it.
        try:
            return compile_(True)
        except (EOFError, pickle.UnpicklingError):  # Cut short, as by a loss of power.
            folder = Path(numba.njit(function, cache=True).stats.cache_path)
            for file in folder.glob(f"*{function.__qualname__}*"):
                file.unlink()
            return compile_(True)
    return compile_(False)


@functools.cache
def _source_digest(packages: tuple[str, ...]) -> str:
    package = Path(__file__).parent.parent
    sources = sorted(p for name in packages for p in (package / name).rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
