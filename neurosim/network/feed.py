"""Samples on their way into the loop, in blocks short enough for Ctrl-C to be answered."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from neurosim.network.compiler import call_compiled
from neurosim.network.loop import convert
from neurosim.network.parts import aligned_empty
from neurosim.network.scaling import LARGEST, Samples
from neurosim.numerics.datapath import Datapath

MOST_OPERATIONS = 2**24  # Per block: a tenth of a second in the slowest datapath.
MOST_ROWS = 2**15
BRIEF_ROWS = 256  # For fewer, aligning arrays takes longer than it saves.
CONVERTED_VALUES = 2**17  # A block of readings stays in the cache while it is scaled and cast.


class Block(NamedTuple):
    """Some steps of a pass: `codes[rows]` are the samples that `chosen` picks from the data."""

    steps: slice
    chosen: slice | np.ndarray
    codes: np.ndarray
    rows: np.ndarray


class Feed:
    """Scale and cast samples for one or more passes.

    Parameters
    ----------
    samples : Samples
        The rows.
    datapath : Datapath
        Counts the casts of each pass, as hardware that casts every presentation would.
    extremes : ndarray of shape (2, features)
        The least and the greatest scaled value of each column, which the feed widens.
    passes : int
        How many are planned, or 0 for recall. For several, one converted copy is kept.
    """

    def __init__(
        self, samples: Samples, datapath: Datapath, extremes: np.ndarray, passes: int
    ) -> None:
        self.samples, self.datapath, self.extremes = samples, datapath, extremes
        self.learning = passes > 0
        plain = samples.X.flags.c_contiguous and samples.scaler.kind is None
        self.as_given = plain and datapath.build == "float64" and samples.X.dtype == np.float64
        self.keeps = self.as_given or (passes > 1 and not datapath.is_stochastic("input"))
        self.kept: np.ndarray | None = None
        self.rows_converted = max(CONVERTED_VALUES // samples.width, 1)

    def blocks(self, order: np.ndarray | None, operations: int) -> Iterator[Block]:
        """Yield one pass, in `order` or as stored, for a network of so many `operations` a step."""
        if self.kept is not None:
            self.datapath.counters("input")[:] += self.counted
        if self.keeps and self.kept is None:
            self._keep()
        size = MOST_ROWS if self.keeps else min(MOST_ROWS, self.rows_converted)
        for steps in spans(
            len(self.samples), min(size, max(MOST_OPERATIONS // (operations or 1), 1))
        ):
            chosen = steps if order is None else order[steps]
            if self.kept is None:
                codes = self._convert(chosen, self._empty(steps.stop - steps.start))
                yield Block(steps, chosen, codes, np.arange(len(codes)))
            else:
                rows = np.arange(steps.start, steps.stop) if order is None else order[steps]
                yield Block(steps, chosen, self.kept, rows)

    def whole(self) -> np.ndarray:
        """Return all rows at once, for a learner that sees each only once."""
        self._keep()
        assert self.kept is not None
        return self.kept

    def _keep(self) -> None:
        count, before = len(self.samples), self.datapath.counters("input").copy()
        codes = self._empty(0 if self.as_given else count)
        for rows in spans(count, self.rows_converted):
            self._convert(rows, codes[rows])
        self.counted = self.datapath.counters("input") - before
        self.kept = _read_only(self.samples.X if self.as_given else codes)

    def _empty(self, rows: int) -> np.ndarray:
        empty: Any = np.empty if rows < BRIEF_ROWS else aligned_empty
        return empty((rows, self.samples.width), self.datapath.dtype("input", rows=True))

    def _convert(self, rows: slice | np.ndarray, codes: np.ndarray) -> np.ndarray:
        scaled = _read_only(self.samples.scaler(self.samples.X[rows]))
        kind = "float32" if self.datapath.build in ("float32", "rounded") else "float64"
        arguments = scaled, codes, self.extremes, LARGEST[kind], self.learning
        if not call_compiled(convert, self.datapath, *arguments):
            self.samples.refuse(kind)
        return _read_only(codes)


def spans(count: int, size: int) -> Iterator[slice]:
    """Cut the range up to `count` into slices."""
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def _read_only(array: np.ndarray) -> np.ndarray:
    """Numba compiles apart for read-only arrays, so show it no others."""
    view = array.view()
    view.setflags(write=False)
    return view
