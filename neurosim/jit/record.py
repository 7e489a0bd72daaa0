"""The record through which compiled loops see a datapath.

Its layout depends only on the equations and the types of rows, and is all that a loop is
specialised on. Widths and modes lie behind the address of the kernels.
"""

import functools
from typing import Any

import numpy as np

from neurosim.equations.equation import Equation, originals, signals_of

COUNTERS = ("overflows", "near_misses", "underflows", "changes", "lost_updates")

SIGNAL = np.dtype(
    [(counter, np.int64) for counter in COUNTERS]
    + [("state", np.int64), ("rewound_state", np.int64)]  # of the signal's generator
    + [("lowest", np.float64), ("highest", np.float64)]  # among the values that overflowed
)
WORDS = SIGNAL.itemsize // 8


@functools.cache
def layout(equations: tuple[Equation, ...], number: Any, rows: tuple[Any, ...]) -> np.dtype:
    """Return the record type: each signal's counters, then the address of the `kernels`.

    The other fields overlay that address, and only tell the compiler something: the type of a
    `number`, that of each signal's `rows`, and the order of the `equations`. They have the names
    with which the equations were written, which are the same in every layer.

    Each further layer's record starts a word later. So it finds another table of kernels.
    """
    signals, written = signals_of(equations), originals(equations)
    types = dict(zip(signals, rows, strict=True))
    row_types: dict[str, Any] = {}
    for equation in equations:
        names = zip(equation.original.signals, equation.signals, strict=True)
        row_types |= {as_written: types[name] for as_written, name in names}
    fields = {
        "signals": np.dtype([(name, SIGNAL) for name in signals]),
        "kernels": np.int64,
        "number": number,
        "rows": _overlaid(row_types),
        "equations": _overlaid({f"{n}_{e.key}": np.int8 for n, e in enumerate(written)}),
    }
    return _overlaid(fields, [0] + [len(signals) * SIGNAL.itemsize] * 4)


def _overlaid(fields: dict[str, Any], offsets: list[int] | None = None) -> np.dtype:
    offsets = offsets or [0] * len(fields)
    return np.dtype({"names": [*fields], "formats": [*fields.values()], "offsets": offsets})
