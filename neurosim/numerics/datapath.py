"""A datapath: equations, a format for each of their signals, and what the casts have counted."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from neurosim.numerics.builds import NUMBER_TYPES, fixed_build, float_build, summed_signals
from neurosim.numerics.equation import Equation, in_use, signals_of
from neurosim.numerics.fixed import Fixed, Outcome
from neurosim.numerics.floating import Float, float32, float64
from neurosim.numerics.generator import draw, first_state
from neurosim.numerics.notation import Format
from neurosim.numerics.precision import Request, any_fixed
from neurosim.numerics.ranges import Analysis
from neurosim.numerics.registers import (
    COUNTERS,
    SIGNAL,
    TERM,
    float_constants,
    layout,
    term_constants,
)
from neurosim.numerics.resolve import Expectations, Resolver
from neurosim.numerics.rounding import split_reals
from neurosim.numerics.span import Span


class Datapath:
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
    formats : dict of str to Fixed or Float
        The format of every signal in use.
    build : str
        Which compiled code runs it.
    fracs : dict of Equation to list of int
        In fixed point, the fraction bits of each term.
    addresses : dict of str to Span
        In fixed point, the sums for which a signal's sigmoid table has entries.
    """

    def __init__(
        self,
        equations: Mapping[Equation, bool],
        requests: Mapping[str, Request],
        known: Expectations,
        seed: int,
    ) -> None:
        self.equations = tuple(equations)
        self.in_use = in_use(equations)
        self.fixed = any_fixed(requests)
        names = signals_of(self.in_use)
        self.formats: dict[str, Format]
        self.fracs: dict[Equation, list[int]] = {}
        self.addresses: dict[str, Span] = {}
        analysis = None
        if self.fixed:
            analysis = Resolver(self.in_use, requests, known).resolve()
            self.addresses = analysis.addresses
            self.formats = {name: analysis.formats[name] for name in names}
            self.build = fixed_build(analysis)
        else:
            single = any(request.format.bits <= 32 for request in requests.values())
            unnamed = Request(float32 if single else float64)
            self.formats = {name: requests.get(name, unnamed).format for name in names}
            self.build = float_build(self.formats)
        self.short = summed_signals(self.in_use) if self.build == "narrow" else set()
        self.entries: dict[Any, Any] = {}  # The compiled loops that it has run.
        self._record = layout(self.build, self.equations)
        self.rows = {name: row for row, name in enumerate(self._record["signals"].names or ())}
        self.memory = np.zeros(self._record.itemsize // 8, np.int64)
        self.signals["state"] = [first_state(seed, name) for name in self.rows]
        for equation in self.in_use if self.is_counted else ():
            self._write_constants(equation, analysis)

    def _write_constants(self, equation: Equation, analysis: Analysis | None) -> None:
        table = self.paths[0][self.build][equation.key].view(TERM)[:, 0]
        for place, term in enumerate(equation.terms):
            if analysis is None:
                values = float_constants(term, self.formats)
            else:
                values = term_constants(term, analysis)
                self.fracs.setdefault(equation, []).append(analysis.spans[term].frac)
            if values:
                table[place] = tuple([values.get(name, 0) for name in TERM.names or ()])

    @property
    def paths(self) -> np.ndarray:
        """An array of the one record that compiled code takes as its `path`."""
        return np.ndarray(1, self._record, self.memory)

    @property
    def signals(self) -> np.ndarray:
        """Every signal's counters and generator, as a writable structured array."""
        return np.ndarray(len(self.rows), SIGNAL, self.memory)

    def signal(self, name: str) -> Any:
        """Return one signal's entry in `signals`."""
        return self.signals[self.rows[name]]

    def counters(self, name: str) -> np.ndarray:
        """Return one signal's `COUNTERS` as a writable row."""
        first = self.rows[name] * SIGNAL.itemsize // 8
        return self.memory[first : first + len(COUNTERS)]

    def counts(self, counter: str, since: Datapath | None = None) -> dict[str, int]:
        """Return one of the counters for every signal in use, less those of an earlier copy."""
        column = (self.signals[counter] - (since.signals[counter] if since else 0)).tolist()
        return {name: column[self.rows[name]] for name in self.formats}

    def copy(self) -> Datapath:
        """Return a datapath that counts and draws on its own from here."""
        twin = object.__new__(Datapath)
        twin.__dict__ = {**vars(self), "memory": self.memory.copy()}
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "entries": {}}

    def total(self, counter: str) -> int:
        """Return one of the counters, summed over all signals."""
        stride = SIGNAL.itemsize // 8
        return sum(self.memory[COUNTERS.index(counter) : len(self.rows) * stride : stride].tolist())

    def absorb(self, twin: Datapath) -> None:
        """Add what a copy has counted since its `clear_counts`."""
        own, other = self.signals, twin.signals
        for counter in COUNTERS:
            own[counter] += other[counter]
        own["lowest"] = np.minimum(own["lowest"], other["lowest"])
        own["highest"] = np.maximum(own["highest"], other["highest"])

    def rounds(self, signal: str) -> bool:
        """Whether any fixed-point cast to a signal drops bits."""
        return any(
            fracs[equation.index[term.operands[0]]] > fracs[equation.index[term]]
            for equation, fracs in self.fracs.items()
            for term in equation.terms
            if term.operation == "cast" and term.signal == signal
        )

    def clear_counts(self) -> None:
        """Start counting afresh."""
        self.signals[[*COUNTERS, "lowest", "highest"]] = 0

    @property
    def is_counted(self) -> bool:
        """Whether casts count what they lose, as in fixed point and beside small floats."""
        return self.build not in ("float64", "float32")

    def dtype(self, signal: str = "", rows: bool = False) -> type[np.number]:
        """Return the type in which single values, or the rows of a signal, are kept."""
        return np.int16 if rows and signal in self.short else NUMBER_TYPES[self.build]

    def is_stochastic(self, signal: str) -> bool:
        """Whether casts to a signal draw random numbers."""
        return getattr(self.formats[signal], "rounding", "") == "stochastic"

    @property
    def draws(self) -> bool:
        """Whether any signal rounds stochastically."""
        return any(map(self.is_stochastic, self.formats))

    def load(self, signal: str, values: Any) -> np.ndarray:
        """Cast real values to a signal, counting and drawing as the datapath does."""
        form = self.formats[signal]
        if isinstance(form, Float):
            outcome = form.outcome(values, self._draws(signal, np.shape(values)))
        else:
            outcome = self.cast(signal, *split_reals(values), draws=True)
        if not getattr(form, "is_native", False):
            self.count(signal, outcome)
        if self.fixed and outcome.overflowed.any():
            entry, beyond = self.signal(signal), np.asarray(values)[outcome.overflowed]
            entry["lowest"] = min(entry["lowest"], beyond.min())
            entry["highest"] = max(entry["highest"], beyond.max())
        return outcome.codes.astype(self.dtype(signal, rows=True))

    def cast(self, signal: str, codes: np.ndarray, frac_bits: Any, draws: bool) -> Outcome:
        """Cast codes to a fixed-point signal, drawing from its generator if it `draws`."""
        form = self.formats[signal]
        assert isinstance(form, Fixed)
        return form.outcome(codes, frac_bits, self._draws(signal, np.shape(codes)) if draws else 0)

    def _draws(self, signal: str, shape: tuple[int, ...]) -> Any:
        if not self.is_stochastic(signal):
            return 0
        entry = self.signal(signal)
        numbers, entry["state"] = draw(entry["state"], shape)
        return numbers

    def count(self, signal: str, outcome: Outcome) -> None:
        """Add what a cast lost to a signal's counters."""
        entry = self.signal(signal)
        entry["overflows"] += np.count_nonzero(outcome.overflowed)
        entry["near_misses"] += np.count_nonzero(outcome.near_miss)
        entry["underflows"] += np.count_nonzero(outcome.underflowed)
