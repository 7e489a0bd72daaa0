"""A datapath: equations, a format for each of their signals, and what the casts have counted."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from neurosim.datapath.counters import Counters
from neurosim.datapath.spec import spec_for
from neurosim.equations.equation import Equation
from neurosim.equations.resolve import Expectations
from neurosim.formats.fixed import Fixed, Outcome
from neurosim.formats.floating import Float
from neurosim.formats.generators import draw, first_state
from neurosim.formats.precision import Request
from neurosim.formats.rounding import split_reals
from neurosim.jit.builds import NUMBER_TYPES


class Datapath(Counters):
    """Equations bound to number formats.

    Parameters
    ----------
    equations : mapping of Equation to bool
        All that the compiled code holds, and whether this run uses each.
    requests, known
        As for `Resolver`.
    seed : int
        From which each signal's generator starts.

    Attributes
    ----------
    spec : DatapathSpec
        All that follows from the formats. Its attributes are the datapath's too.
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
        self.entries: dict[Any, Any] = {}  # The compiled loops that it has run.
        for name in spec.stochastic:
            self.signal(name)["state"] = first_state(seed, name)

    @property
    def paths(self) -> np.ndarray:
        """For each layer, the record that compiled code takes as its `path`."""
        tables = self.spec.kernels
        self.memory[self.end :] = [table.address for table in tables]
        return np.ndarray(len(tables), self.spec.record, self.memory, 0, self.memory.strides)

    def copy(self, memory: np.ndarray | None = None) -> Datapath:
        """Return a datapath that counts and draws on its own, from here or from some `memory`."""
        twin = object.__new__(Datapath)
        twin.__dict__ = {**vars(self), "memory": (self.memory if memory is None else memory).copy()}
        return twin

    def __getstate__(self) -> dict[str, Any]:
        memory = self.memory.copy()
        memory[self.end :] = 0
        return {**vars(self), "entries": {}, "memory": memory}

    def rounds(self, signal: str) -> bool:
        """Whether any fixed-point cast to a signal drops bits."""
        return any(
            fracs[equation.index[term.operands[0]]] > fracs[equation.index[term]]
            for equation, fracs in self.fracs.items()
            for term in equation.terms
            if term.operation == "cast" and term.signal == signal
        )

    @property
    def is_counted(self) -> bool:
        """Whether casts count what they lose, as in fixed point and beside small floats."""
        return self.build not in ("float64", "float32")

    def dtype(self, signal: str = "", rows: bool = False) -> type[np.number]:
        """Return the type in which single values, or the rows of a signal, are kept."""
        return (rows and self.spec.row_types.get(signal)) or NUMBER_TYPES[self.build]

    def is_stochastic(self, signal: str) -> bool:
        """Whether casts to a signal draw random numbers."""
        return signal in self.spec.stochastic

    @property
    def draws(self) -> bool:
        """Whether any signal rounds stochastically."""
        return bool(self.spec.stochastic)

    def load(self, signal: str, values: Any) -> np.ndarray:
        """Cast real values to a signal, counting and drawing as the datapath does."""
        form, dtype = self.formats[signal], self.dtype(signal, rows=True)
        if self.build == "float64" or not np.size(values):
            return np.array(values, dtype)
        nonzero = np.count_nonzero(values)
        if self.fixed and not (nonzero or self.is_stochastic(signal)):  # As most biases start.
            return np.zeros(np.shape(values), dtype)
        if isinstance(form, Float):
            outcome = form.outcome(values, self.next_draws(signal, np.shape(values)))
        elif (codes := form.nearest_codes(values)) is not None:
            kept = np.minimum(np.maximum(codes, form.min_code), form.max_code)
            vanished = nonzero - np.count_nonzero(codes)
            self.memory[self.place(signal, "underflows")] += vanished
            self.memory[self.place(signal, "near_misses")] += np.count_nonzero(kept - codes)
            return np.asarray(kept, dtype)
        else:
            outcome = self.cast(signal, *split_reals(values), draws=True)
        if not getattr(form, "is_native", False):
            self.count(signal, outcome)
        if self.fixed and outcome.overflowed.any():
            entry, beyond = self.signal(signal), np.asarray(values)[outcome.overflowed]
            entry["lowest"] = min(entry["lowest"], beyond.min())
            entry["highest"] = max(entry["highest"], beyond.max())
        return outcome.codes.astype(dtype)

    def cast(self, signal: str, codes: np.ndarray, frac_bits: Any, draws: bool) -> Outcome:
        """Cast codes to a fixed-point signal, drawing from its generator if it `draws`."""
        form = self.formats[signal]
        assert isinstance(form, Fixed)
        return form.outcome(
            codes, frac_bits, self.next_draws(signal, np.shape(codes)) if draws else 0
        )

    def next_draws(self, signal: str, shape: tuple[int, ...]) -> Any:
        """Advance a signal's generator, and return its draws; zero if it has none."""
        if not self.is_stochastic(signal):
            return 0
        entry = self.signal(signal)
        numbers, entry["state"] = draw(self.formats[signal].rounding, entry["state"], shape)
        return numbers
