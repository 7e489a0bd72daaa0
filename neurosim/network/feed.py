"""Preparing samples for a compiled loop: they are checked, scaled, and cast to ``input``."""

from typing import NamedTuple

import numpy as np

from neurosim.datapath.datapath import Datapath
from neurosim.equations.equation import equation
from neurosim.equations.terms import REAL, Term
from neurosim.jit.inlining import inlined
from neurosim.jit.memory import may_read_past, roomy_zeros
from neurosim.network.scaling import Samples, Scaler, no_extremes
from neurosim.parts.fields import Path
from neurosim.parts.signals import input_, target

SLOTS = 32
"""How many cast samples a loop may hold at once, if it casts them itself."""
_NO_ROWS = np.broadcast_to(np.empty((0, 0)), (0, 0))  # Read-only, to have the type of real rows.


@equation(input_.row, REAL.row)
def cast_input(x: Term, scaled: Term) -> None:
    """Cast a scaled sample to the format of the inputs."""
    x[:] = input_(scaled)


@equation(target.row, REAL.row)
def cast_target(t: Term, wanted: Term) -> None:
    """Cast real targets to their format."""
    t[:] = target(wanted)


class Feed(NamedTuple):
    """Samples in the form in which a compiled loop takes them. Build it with `of`.

    Attributes
    ----------
    codes : ndarray of shape (samples, features)
        The samples, cast once for all epochs. If inputs are rounded stochastically, each step must
        cast its sample anew, and `codes` is only `SLOTS` rows of working memory.
    scaled : ndarray of shape (samples, features)
        The scaled samples from which each step then casts. Otherwise it has no rows.
    line : ndarray
        For a delay line, the codes of its signal with the newest first. `codes` then has no rows.
        For other data, `line` is empty.
    """

    codes: np.ndarray
    scaled: np.ndarray
    line: np.ndarray

    @classmethod
    def for_steps(cls, samples: Samples, datapath: Datapath, extremes: np.ndarray) -> "Feed":
        """Return the feed as `of` does, but cast each value of a delay line only once."""
        signal = samples.signal
        if signal is None or datapath.is_stochastic("input"):
            return cls.of(samples, datapath, extremes)
        samples.check_width(extremes.shape[1])
        ends = no_extremes(1)
        line = cast_rows(signal, datapath, ends).ravel()
        extremes[:] = np.minimum(extremes[0], ends[0]), np.maximum(extremes[1], ends[1])
        return cls(_read_only(np.empty((0, samples.width), line.dtype)), _NO_ROWS, line)

    @classmethod
    def of(cls, samples: Samples, datapath: Datapath, extremes: np.ndarray) -> "Feed":
        """Scale and cast samples, and widen `extremes` to hold the range of each scaled column."""
        if not datapath.is_stochastic("input"):
            codes = cast_rows(samples, datapath, extremes)
            scaled = _NO_ROWS
        else:
            slots = roomy_zeros((SLOTS, samples.width), datapath.dtype("input", rows=True))
            codes, scaled = _read_only(slots), _scaled_rows(samples, datapath, extremes)
        return cls(codes, scaled, line=codes[0, :0])


def cast_rows(samples: Samples, datapath: Datapath, extremes: np.ndarray) -> np.ndarray:
    """Scale and cast all samples, and widen `extremes` to hold the range of each scaled column."""
    if datapath.build == "float64":
        return _scaled_rows(samples, datapath, extremes)
    codes = roomy_zeros(samples.X.shape, datapath.dtype("input", rows=True))
    kernel = datapath.spec.kernels[0].blocks[cast_input], datapath.memory
    samples.convert(extremes, _float_kind(datapath), codes, kernel)
    return _read_only(codes)


def cast_targets(targets: np.ndarray, datapath: Datapath) -> np.ndarray:
    """Return the codes of real targets, or in floating point their rounded values."""
    if datapath.build == "float64":
        return np.array(targets, np.float64)
    codes = roomy_zeros((len(targets), 1), datapath.dtype("target", rows=True))
    kernel = datapath.spec.kernels[0].blocks[cast_target], datapath.memory
    Samples(targets[:, None], Scaler()).convert(no_extremes(1), "float64", codes, kernel)
    return codes[:, 0]


def _scaled_rows(samples: Samples, datapath: Datapath, extremes: np.ndarray) -> np.ndarray:
    """Return the scaled samples as float64. The user's own array is used if it needs no change."""
    X = samples.X
    plain = samples.scaler.is_idle and X.dtype == np.float64 and X.flags.c_contiguous
    scaled = None if plain and may_read_past(X) else roomy_zeros(X.shape, np.float64)
    samples.convert(extremes, _float_kind(datapath), scaled)
    return _read_only(X if scaled is None else scaled)


@inlined
def sample_in(path: Path, feed: Feed, row: int, slot: int) -> int:
    """Return which row of ``feed.codes`` holds a sample, which may first be cast to a `slot`."""
    if not len(feed.scaled):
        return row
    cast_input(path, feed.codes[slot], feed.scaled[row])
    return slot


@inlined
def sample_of(path: Path, feed: Feed, row: int) -> np.ndarray:
    """Return the codes of the sample in some `row`."""
    if len(feed.line):
        stop = len(feed.line) - row
        return feed.line[stop - feed.codes.shape[1] : stop]
    return feed.codes[sample_in(path, feed, row, 0)]


def _float_kind(datapath: Datapath) -> str:
    """Return the type of float within which the scaled samples must stay."""
    return "float32" if datapath.build in ("float32", "rounded") else "float64"


def _read_only(array: np.ndarray) -> np.ndarray:
    """Return a read-only view, which keeps parts from writing into what may be the user's data."""
    view = array.view()
    view.setflags(write=False)
    return view
