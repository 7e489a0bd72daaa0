"""Allocating *roomy* arrays, which have the spare memory behind them that kernels need.

A kernel reads and writes whole vectors, and puts back what lies past the end of a row. Masked
loads and stores would need no spare room, but are slow on all CPUs without AVX-512.
"""

import ctypes
import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

SPARE_BYTES = 128
"""The size of the longest vector, and so the room that must follow an array."""
SPARE_ROWS = 7
"""A kernel takes up to eight rows of a table at once, so room for this many must follow a table."""
_CACHE_LINE, _PAGE = 64, 4096

Shape = tuple[tuple[int, ...], np.dtype, bool]
"""An array's shape, its type, and whether its rows are padded."""


class _Allotment(NamedTuple):
    """Where an array lies in a block of memory."""

    shape: tuple[int, ...]
    dtype: np.dtype
    offset: int
    strides: tuple[int, int] | None


def lanes_for(length: int, most: int = 16) -> int:
    """Return the lanes of a vector for rows of some length: a power of two from 4 to `most`."""
    return min(max(1 << (length - 1).bit_length(), 4), most)


def roomy_zeros(shape: tuple[int, ...], dtype: DTypeLike, padded: bool = False) -> np.ndarray:
    """Return an array of zeros that starts on a cache line, and has spare room behind it.

    In a `padded` table each row starts a vector of its own, so that loading one row never waits
    for a store into the row before.
    """
    return allocate(((shape, np.dtype(dtype), padded),))[0]


def may_read_past(array: np.ndarray) -> bool:
    """Tell whether a contiguous array ends so early in a page that reading past it is safe."""
    last_byte = array.ctypes.data + array.nbytes - 1
    return bool(last_byte % _PAGE + SPARE_BYTES < _PAGE)


def allocate(shapes: tuple[Shape, ...]) -> list[np.ndarray]:
    """Return several roomy arrays of zeros, which share one block of memory."""
    size, allotments = _lay_out(shapes)
    block: Any = np.zeros(size + _CACHE_LINE, np.uint8)
    address = ctypes.addressof(ctypes.c_char.from_buffer(block))  # Quicker than `block.ctypes`.
    first = -address % _CACHE_LINE
    return [
        np.ndarray(shape, dtype, block, first + offset, strides)
        for shape, dtype, offset, strides in allotments
    ]


@functools.lru_cache(1024)
def _lay_out(shapes: tuple[Shape, ...]) -> tuple[int, list[_Allotment]]:
    """Return the bytes of a block for some arrays, and where each array lies in it."""
    size, allotments = 0, []
    for shape, dtype, padded in shapes:
        rows, row_bytes, strides = (
            math.prod(shape[:-1]),
            math.prod(shape[-1:]) * dtype.itemsize,
            None,
        )
        if padded and len(shape) == 2:
            lanes = lanes_for(shape[1], 32 if dtype == np.float32 else 16)
            row_bytes = _round_up(shape[1], lanes) * dtype.itemsize
            strides = row_bytes, dtype.itemsize
        if len(shape) > 1:
            rows += SPARE_ROWS
        allotments.append(_Allotment(shape, dtype, size, strides))
        size += _round_up(rows * row_bytes, _CACHE_LINE) + SPARE_BYTES
    return size, allotments


def _round_up(number: int, multiple: int) -> int:
    return number + -number % multiple
