"""Compiling each equation to a kernel of its own, once for each plan.

A kernel is a function in machine code. Its constants lie in memory, in a `KernelTable`.
"""

import struct
from collections.abc import Mapping, Sequence

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.ccallback import CFunc
from numba.extending import intrinsic

from neurosim.equations.equation import Equation
from neurosim.jit import caching
from neurosim.jit.codegen.emit_floats import DoubleEmitter, RoundedEmitter, SingleEmitter
from neurosim.jit.codegen.emit_updates import UpdateEmitter
from neurosim.jit.codegen.emitter import Emitter
from neurosim.jit.codegen.lanes import INT64
from neurosim.jit.plans import KernelPlan
from neurosim.jit.record import SIGNAL_ENTRY

EMITTERS: dict[str, type[Emitter]] = {
    "float64": DoubleEmitter,
    "float32": SingleEmitter,
    "rounded": RoundedEmitter,
    "integer": UpdateEmitter,
}

_kernels: dict[
    tuple[str, KernelPlan], tuple[int, CFunc]
] = {}  # The address, and what owns the code.


class KernelTable:
    """The kernels of one layer, where compiled loops find them.

    The table starts with a word for each equation, which holds the address of the equation's
    *block*, or zero if it is not in use. A block holds the address of the kernel, the offset in the
    path of each of its signals' entries, and then the numbers that the kernel loads.

    Parameters
    ----------
    equations : sequence of Equation
        The equations of the whole datapath, each as this layer would call it.
    plans : mapping of Equation to (KernelPlan, list of numbers)
        The plan and the numbers of each equation in use.
    rows : mapping of str to int
        The order of the signals in the datapath's memory.
    layer : int
        The layer's path starts so many words into that memory.
    """

    def __init__(
        self,
        equations: Sequence[Equation],
        plans: Mapping[Equation, tuple[KernelPlan, list[int | float]]],
        rows: Mapping[str, int],
        layer: int,
    ) -> None:
        words, starts = [0] * len(equations), {}
        for equation in filter(plans.__contains__, equations):
            plan, numbers = plans[equation]
            starts[equation] = len(words)
            words.append(kernel_for(equation.original, plan))
            words += [rows[name] * SIGNAL_ENTRY.itemsize - 8 * layer for name in equation.signals]
            words += [n if isinstance(n, int) else _bits_of(n) for n in numbers]
        self.words = np.array(words, np.int64)
        self.address: int = self.words.ctypes.data
        self.blocks = {equation: self.address + 8 * start for equation, start in starts.items()}
        self.words[: len(equations)] = [self.blocks.get(equation, 0) for equation in equations]


def kernel_for(equation: Equation, plan: KernelPlan) -> int:
    """Return the address of the kernel that follows a plan."""
    key = equation.key, plan
    if key not in _kernels:
        with caching.LOCK:
            if key not in _kernels:
                function = caching.renamed(_locate, *key, emitted=_emitted(equation, plan))
                owner = caching.cfunc(function, types.int64())
                _kernels[key] = owner.ctypes(), owner
    return _kernels[key][0]


def _locate() -> int:
    """Return the address of a kernel.

    Numba can only cache Python functions, and wraps each in its own calling convention. So a copy
    of this function carries each kernel into the cache, and the kernel is then called directly.
    """
    return emitted()  # type: ignore[name-defined]  # noqa: F821


def _emitted(equation: Equation, plan: KernelPlan) -> object:
    """Return the intrinsic that emits a kernel, and gives its address."""

    def emit(context: BaseContext, builder: ir.IRBuilder, *_: object) -> ir.Value:
        return builder.ptrtoint(EMITTERS[plan.build](equation, plan, builder.module).emit(), INT64)

    return intrinsic(lambda _: (types.int64(), emit))


def _bits_of(number: float) -> int:
    """Return the int64 that has the same bits as a float64."""
    return int(struct.unpack("q", struct.pack("d", number))[0])
