"""What a `path` is in compiled code: a NumPy record that lies over the datapath's memory.

That memory holds an entry for each signal, and then a word for each layer with the address of the
layer's `KernelTable`::

    | entry of signal 0 | entry of signal 1 | ... | table of layer 0 | table of layer 1 | ...

All layers share one record type, and so one piece of machine code. Layer n's record simply starts
n words later, which makes its field ``kernels`` land on that layer's word. The kernels' offsets of
the signals' entries allow for that shift.

The type depends only on the equations and on the types of the rows. Widths and modes lie behind the
kernels' address, so one compiled loop serves most precisions.
"""

import functools
from collections.abc import Mapping

import numpy as np
from numpy.typing import DTypeLike

from neurosim.equations.equation import Equation, originals, signals_of

COUNTERS = ("overflows", "near_misses", "underflows", "changes", "lost_updates")

SIGNAL_ENTRY = np.dtype(
    [
        *((counter, np.int64) for counter in COUNTERS),
        ("state", np.int64),  # The state of the signal's generator.
        ("rewound_state", np.int64),  # The state from which each prediction starts.
        ("lowest", np.float64),  # The least of the values that overflowed.
        ("highest", np.float64),  # The greatest of them.
    ]
)
ENTRY_WORDS = SIGNAL_ENTRY.itemsize // 8


@functools.cache
def path_type(equations: tuple[Equation, ...], number: str, rows: tuple[str, ...]) -> np.dtype:
    """Return the record type of a path, given the types of a number and of each signal's rows.

    Only the fields ``signals`` and ``kernels`` hold data. The other three overlay ``kernels``, and
    exist so that Numba sees their names and types while it compiles a call of an equation.
    """
    signals = signals_of(equations)
    type_in_datapath = dict(zip(signals, rows, strict=True))
    type_as_written = {}  # By the names in the equations' source, which all layers share.
    for equation in equations:
        for as_written, name in zip(equation.original.signals, equation.signals, strict=True):
            type_as_written[as_written] = type_in_datapath[name]
    numbered = {f"{n}_{equation.key}": np.int8 for n, equation in enumerate(originals(equations))}
    fields: dict[str, DTypeLike] = {
        "signals": np.dtype([(name, SIGNAL_ENTRY) for name in signals]),
        "kernels": np.int64,
        "number": number,
        "rows": _record(type_as_written, [0] * len(type_as_written)),
        "equations": _record(numbered, [0] * len(numbered)),
    }
    end = len(signals) * SIGNAL_ENTRY.itemsize
    return _record(fields, [0, end, end, end, end])


def _record(fields: Mapping[str, DTypeLike], offsets: list[int]) -> np.dtype:
    return np.dtype({"names": [*fields], "formats": [*fields.values()], "offsets": offsets})
