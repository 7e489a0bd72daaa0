"""Arrays as kernels take them.

A kernel reads and writes whole vectors, and puts back what lies past the end of a row. Masked
loads and stores would need no spare room, but are slow on all CPUs without AVX-512.
"""

import ctypes
import functools
import math
from typing import Any

import numpy as np

SPARE_BYTES = 128
"""The longest vector, and so the room that must follow an array."""
SPARE_ROWS = 7
"""A kernel takes up to eight rows of a table at once, so this many more must follow one."""
_LINE, _PAGE = 64, 4096

Shape = tuple[tuple[int, ...], Any, bool]
"""An array's shape and type, and whether its rows are padded."""


def lanes_for(length: int, most: int = 16) -> int:
    """Return how many values of a row make a vector."""
    return min(max(1 << (length - 1).bit_length(), 4), most)


def roomy_zeros(shape: tuple[int, ...], dtype: Any, padded: bool = False) -> np.ndarray:
    """Return zeros that start on a cache line, and have spare room behind them.

    In a `padded` table each row starts a vector of its own, so that loading one row never waits
    for a store into the one before.
    """
    return allocate(((shape, np.dtype(dtype), padded),))[0]


def may_read_past(array: np.ndarray) -> bool:
    """Tell whether a vector that starts in a contiguous array cannot leave its last page."""
    last = array.ctypes.data + array.nbytes - 1
    return bool(last % _PAGE + SPARE_BYTES < _PAGE)


def allocate(shapes: tuple[Shape, ...]) -> list[np.ndarray]:
    """Do what `roomy_zeros` does for several arrays, in one block."""
    size, places = _lay_out(shapes)
    block: Any = np.zeros(size + _LINE, np.uint8)
    first = -ctypes.addressof(ctypes.c_char.from_buffer(block)) % _LINE  # Quicker than `.ctypes`.
    return [np.ndarray(shape, kind, block, first + at, steps) for shape, kind, at, steps in places]


@functools.lru_cache(1024)
def _lay_out(shapes: tuple[Shape, ...]) -> tuple[int, list[tuple[Any, ...]]]:
    size, places = 0, []
    for shape, dtype, padded in shapes:
        strides, rows, length = None, math.prod(shape[:-1]), math.prod(shape[-1:]) * dtype.itemsize
        if padded and len(shape) == 2:
            lanes = lanes_for(shape[1], 32 if dtype == np.float32 else 16)
            strides = length, _ = -(-shape[1] // lanes) * lanes * dtype.itemsize, dtype.itemsize
        length *= rows + SPARE_ROWS * (len(shape) > 1)
        places.append((shape, dtype, size, strides))
        size += -(-length // _LINE) * _LINE + SPARE_BYTES
    return size, places
