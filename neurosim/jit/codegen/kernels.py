"""Compiling each equation to a kernel of its own, once for each plan.

A kernel's constants start with the offset in the path of each of its signals' counters.
"""

import struct
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from neurosim.equations.equation import Equation
from neurosim.jit import caching
from neurosim.jit.codegen.emit_floats import DoubleEmitter, RoundedEmitter, SingleEmitter
from neurosim.jit.codegen.emit_steps import StepEmitter
from neurosim.jit.codegen.emitter import Emitter
from neurosim.jit.codegen.lanes import INT64
from neurosim.jit.plans import Plan
from neurosim.jit.record import SIGNAL

EMITTERS: dict[str, type[Emitter]] = {
    "float64": DoubleEmitter,
    "float32": SingleEmitter,
    "rounded": RoundedEmitter,
    "integer": StepEmitter,
}

_kernels: dict[tuple[str, Plan], tuple[int, Any]] = {}  # The address, and what owns the code.


class KernelTable:
    """The kernels of one layer, where compiled loops find them.

    A word for each equation gives the address of a block, or zero if it is not in use. A block
    holds the address of the kernel, and then its constants.

    Parameters
    ----------
    equations : sequence of Equation
        Those of the whole datapath, each as this layer would call it.
    plans : mapping of Equation to (Plan, list of numbers)
        For those in use.
    rows : mapping of str to int
        The order of the signals in the datapath's memory.
    layer : int
        The layer's path starts so many words into that memory.
    """

    def __init__(
        self,
        equations: Sequence[Equation],
        plans: Mapping[Equation, tuple[Plan, list[int | float]]],
        rows: Mapping[str, int],
        layer: int,
    ) -> None:
        words, starts = [0] * len(equations), {}
        for equation in filter(plans.__contains__, equations):
            (plan, numbers), starts[equation] = plans[equation], len(words)
            words.append(kernel_for(equation.original, plan))
            words += [rows[name] * SIGNAL.itemsize - 8 * layer for name in equation.signals]
            words += [n if isinstance(n, int) else _bits_of(n) for n in numbers]
        self.words = np.array(words, np.int64)
        self.address: int = self.words.ctypes.data
        self.blocks = {equation: self.address + 8 * start for equation, start in starts.items()}
        self.words[: len(equations)] = [self.blocks.get(equation, 0) for equation in equations]


def kernel_for(equation: Equation, plan: Plan) -> int:
    """Return the address of the kernel that follows a plan."""
    key = equation.key, plan
    if key not in _kernels:
        with caching.LOCK:
            if key not in _kernels:
                function = caching.renamed(_locate, *key, emitted=_emitted(equation, plan))
                owner = caching.cfunc(function, types.int64())
                _kernels[key] = owner.ctypes(), owner
    return _kernels[key][0]


def _locate() -> Any:
    """Stand for a kernel in Numba, which compiles and caches it but adds nothing to its calls."""
    return emitted()  # type: ignore[name-defined]  # noqa: F821


def _emitted(equation: Equation, plan: Plan) -> Any:
    def emit(context: Any, builder: Any, *_: Any) -> Any:
        return builder.ptrtoint(EMITTERS[plan.build](equation, plan, builder.module).emit(), INT64)

    return intrinsic(lambda _: (types.int64(), emit))


def _bits_of(number: float) -> int:
    return int(struct.unpack("q", struct.pack("d", number))[0])
