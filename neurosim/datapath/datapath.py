"""A datapath: equations, a format for each of their signals, and what the casts have counted."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurosim.datapath.casting import clamp, extremes
from neurosim.datapath.counters import Counters
from neurosim.datapath.spec import spec_for
from neurosim.equations.equation import Equation
from neurosim.equations.resolve import Expectations
from neurosim.equations.terms import Operation
from neurosim.formats.fixed import Fixed
from neurosim.formats.floating import Float
from neurosim.formats.generators import draw, first_state
from neurosim.formats.precision import Request
from neurosim.formats.rounding import Integers, split_reals
from neurosim.jit.builds import NUMBER_TYPES


class Datapath(Counters):
    """The equations of one network, bound to number formats, with counters and generators.

    Parameters
    ----------
    equations : mapping of Equation to bool
        Every equation that the parts can call, and whether they do with their settings.
    requests : mapping of str to Request
        What the user asked for, by signal.
    known : Expectations
        What the learner knows about the signals.
    seed : int
        The seed from which each signal's generator starts.

    Attributes
    ----------
    spec : DatapathSpec
        All that follows from the formats. Its `fixed`, `build`, `fracs` and `addresses` are also
        attributes of the datapath.
    entries : dict
        The machine code of each loop that this datapath has run, by the loop's Python function.
    """

    def __init__(
        self,
        equations: Mapping[Equation, bool],
        requests: Mapping[str, Request],
        known: Expectations,
        seed: int,
    ) -> None:
        self.spec = spec = spec_for(equations, requests, known)
        super().__init__(spec.formats, spec.rows, len(known.layers))
        self.fixed, self.build = spec.fixed, spec.build
        self.fracs, self.addresses = spec.fracs, spec.addresses
        self.entries: dict[object, Callable[..., Any]] = {}
        for name in spec.stochastic:
            self.signal(name)["state"] = first_state(seed, name)

    @property
    def paths(self) -> np.ndarray:
        """For each layer, the record that compiled code takes as its `path`.

        The records are views of the `memory`, each a word later than the one before, as
        `jit.record` explains. The first use compiles the kernels, or loads them from disk.
        """
        tables = self.spec.kernels
        self.memory[self.end :] = [table.address for table in tables]
        return np.ndarray(len(tables), self.spec.record, self.memory, 0, self.memory.strides)

    def copy(self, memory: np.ndarray | None = None) -> Datapath:
        """Return a datapath with counters and generators of its own.

        They start as those of this datapath are, or as they were in an earlier `memory`.
        """
        copy = object.__new__(Datapath)
        copy.__dict__ = {**vars(self), "memory": (self.memory if memory is None else memory).copy()}
        return copy

    def __getstate__(self) -> dict[str, object]:
        """Leave machine code and its addresses out of a pickle."""
        memory = self.memory.copy()
        memory[self.end :] = 0
        return {**vars(self), "entries": {}, "memory": memory}

    def rounds(self, signal: str) -> bool:
        """Tell whether any fixed-point cast to a signal drops bits."""
        return any(
            fracs[equation.index[term.operands[0]]] > fracs[equation.index[term]]
            for equation, fracs in self.fracs.items()
            for term in equation.terms
            if term.operation == Operation.CAST and term.signal == signal
        )

    @property
    def is_counted(self) -> bool:
        """Whether casts count what they lose. They do unless all is float64, or all is float32."""
        return self.build not in ("float64", "float32")

    def dtype(self, signal: str = "", rows: bool = False) -> type[np.number]:
        """Return the NumPy type of single values, or with `rows` that of a signal's arrays."""
        if rows and signal in self.spec.row_types:
            return self.spec.row_types[signal]
        return NUMBER_TYPES[self.build]

    def is_stochastic(self, signal: str) -> bool:
        """Tell whether a signal has a stochastic rounding mode."""
        return signal in self.spec.stochastic

    @property
    def draws(self) -> bool:
        """Whether any signal has a stochastic rounding mode."""
        return bool(self.spec.stochastic)

    def next_draws(self, signal: str, shape: tuple[int, ...]) -> Integers:
        """Draw an array of random numbers from a signal's generator. Return 0 if it has none."""
        if not self.is_stochastic(signal):
            return 0
        entry = self.signal(signal)
        numbers, entry["state"] = draw(self.formats[signal].rounding, entry["state"], shape)
        return numbers

    def load(self, signal: str, values: ArrayLike) -> np.ndarray:
        """Cast real values to a signal, and count and draw as a kernel would."""
        signal_format, dtype = self.formats[signal], self.dtype(signal, rows=True)
        reals = np.asarray(values)
        if self.build == "float64" or not reals.size:
            return np.array(reals, dtype)
        if isinstance(signal_format, Fixed):
            return np.asarray(self._load_codes(signal, signal_format, reals), dtype)
        return self._load_floats(signal, signal_format, reals).astype(dtype)

    def _load_floats(self, signal: str, floating: Float, reals: np.ndarray) -> np.ndarray:
        outcome = floating.outcome(reals, self.next_draws(signal, reals.shape))
        if not floating.is_native:
            self.count(signal, outcome)
        return outcome.codes

    def _load_codes(self, signal: str, fixed: Fixed, reals: np.ndarray) -> np.ndarray:
        # The first two cases are only shortcuts. They are the usual ones, and short fits feel them.
        nonzero = np.count_nonzero(reals)
        if not (nonzero or self.is_stochastic(signal)):
            return np.zeros(reals.shape, np.int64)
        if _rint_suffices(fixed, reals):
            rounded = np.asarray(np.rint(reals / fixed.step), np.int64)
            codes = clamp(rounded, fixed.min_code, fixed.max_code)
            self.memory[self.place(signal, "underflows")] += nonzero - np.count_nonzero(rounded)
            self.memory[self.place(signal, "near_misses")] += np.count_nonzero(codes - rounded)
            return codes
        outcome = fixed.outcome(*split_reals(reals), self.next_draws(signal, reals.shape))
        self.count(signal, outcome)
        if outcome.overflowed.any():
            entry, out_of_range = self.signal(signal), reals[outcome.overflowed]
            entry["lowest"] = min(entry["lowest"], out_of_range.min())
            entry["highest"] = max(entry["highest"], out_of_range.max())
        return outcome.codes


def _rint_suffices(fixed: Fixed, reals: np.ndarray) -> bool:
    """Tell whether ``np.rint`` rounds some values as a format does, and none of them overflows."""
    if fixed.rounding != "nearest_even" or reals.dtype != np.float64:
        return False
    margin = 1.5 if fixed.saturates else 0.5  # Half a step rounds away. One more is a near miss.
    if fixed.bits >= 52:  # At the ends of such a format, float64 cannot tell half steps apart.
        margin = 0
    (least, most), step = extremes(reals), fixed.step
    return bool(fixed.min_code - margin < least / step and most / step < fixed.max_code + margin)
