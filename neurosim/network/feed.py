"""Samples on their way into a loop: checked, scaled and cast."""

from typing import NamedTuple

import numpy as np

from neurosim.datapath.datapath import Datapath
from neurosim.equations.equation import equation
from neurosim.equations.terms import REAL, Term
from neurosim.jit.inlining import inlined
from neurosim.jit.memory import may_read_past, roomy_zeros
from neurosim.network.scaling import Samples
from neurosim.parts.fields import Path
from neurosim.parts.signals import input_

SLOTS = 32
"""How many samples a loop may hold at once, where it casts them itself."""
_NO_ROWS = np.broadcast_to(np.empty((0, 0)), (0, 0))  # Read-only, as rows in its place are.


@equation(input_.row, REAL.row)
def cast_input(x: Term, scaled: Term) -> None:
    """Take in a sample."""
    x[:] = input_(scaled)


class Feed(NamedTuple):
    """Rows as loops take them. Build it with `of`.

    Attributes
    ----------
    codes : ndarray of shape (samples, features)
        Cast once. Where that draws random numbers, `SLOTS` rows into which each step casts anew.
    scaled : ndarray of shape (samples, features)
        What it then casts from; otherwise there are no rows.
    """

    codes: np.ndarray
    scaled: np.ndarray

    @classmethod
    def of(cls, samples: Samples, datapath: Datapath, extremes: np.ndarray) -> "Feed":
        """Convert rows, count their casts, and widen the `extremes` of their scaled columns."""
        if not datapath.is_stochastic("input"):
            return cls(cast_rows(samples, datapath, extremes), _NO_ROWS)
        slots = roomy_zeros((SLOTS, samples.width), datapath.dtype("input", rows=True))
        return cls(_read_only(slots), _scaled_rows(samples, datapath, extremes))


def cast_rows(samples: Samples, datapath: Datapath, extremes: np.ndarray) -> np.ndarray:
    """Return the codes of all rows."""
    if datapath.build == "float64":
        return _scaled_rows(samples, datapath, extremes)
    codes = roomy_zeros(samples.X.shape, datapath.dtype("input", rows=True))
    kernel = datapath.design.kernels.blocks[cast_input], datapath.memory
    samples.convert(extremes, _float_kind(datapath), codes, kernel)
    return _read_only(codes)


def _scaled_rows(samples: Samples, datapath: Datapath, extremes: np.ndarray) -> np.ndarray:
    """Return the user's own array, if it needs no change."""
    X = samples.X
    plain = samples.scaler.is_idle and X.dtype == np.float64 and X.flags.c_contiguous
    as_given = plain and may_read_past(X)
    scaled = None if as_given else roomy_zeros(samples.X.shape, np.float64)
    samples.convert(extremes, _float_kind(datapath), scaled)
    return _read_only(samples.X if scaled is None else scaled)


@inlined
def sample_in(path: Path, feed: Feed, row: int, slot: int) -> int:
    """Return where in the feed's codes a row is, casting it into a `slot` if need be."""
    if not len(feed.scaled):
        return row
    cast_input(path, feed.codes[slot], feed.scaled[row])
    return slot


def _float_kind(datapath: Datapath) -> str:
    return "float32" if datapath.build in ("float32", "rounded") else "float64"


def _read_only(array: np.ndarray) -> np.ndarray:
    """Keep parts from writing into what may be the user's data."""
    view = array.view()
    view.setflags(write=False)
    return view
