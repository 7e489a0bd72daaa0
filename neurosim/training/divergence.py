"""Stopping a run that has diverged, which means that its values grow without bound."""

from __future__ import annotations

import math
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NoReturn

import numpy as np

from neurosim.equations.resolve import Range
from neurosim.errors import DivergenceError
from neurosim.network.network import Network
from neurosim.parts.fields import Learned

FINITE = Range(-sys.float_info.max, sys.float_info.max)


@dataclass(frozen=True)
class Limit:
    """The bounds that a learner's healthy runs keep to. Learned values must also stay finite.

    Attributes
    ----------
    values : mapping of str to (low, high)
        The bounds of some learned signals. A bound may be an array with a value for each input.
    error : float
        The greatest root mean square error that a pass of a regressor may have.
    excuses : collection of str
        Signals whose overflow can throw values beyond their bounds. If one of them has overflowed,
        the run goes on, and the overflow is reported in a warning.
    cure : str
        The end of the error's message, which says what the user can do.
    when_full : str
        For a layer that grows: the error to raise when a step cannot learn as the layer is full.
    """

    values: Mapping[str, tuple] = field(default_factory=dict)
    error: float = math.inf
    excuses: Collection[str] = ()
    cure: str = "lower learning_rate, or scale the inputs"
    when_full: str = ""

    @cached_property
    def safe(self) -> Range:
        """The range that is within all bounds. The compiled loop stops for a check outside it."""
        lows = [float(np.max(low)) for low, _ in self.values.values()]
        highs = [float(np.min(high)) for _, high in self.values.values()]
        return Range(max([FINITE.low, *lows]), min([FINITE.high, *highs]))

    def check_values(self, network: Network, ranges: Mapping[str, Range], epoch: int) -> None:
        """Raise `DivergenceError` if a learned signal has run away, given the `ranges` it had."""
        for signal, seen in ranges.items():
            if self.safe.holds(seen):
                continue
            if not FINITE.holds(seen):
                # This may be the float64 run that places the binary points. The user did not ask
                # for that format, so naming it would only confuse.
                is_chosen = network.datapath.build != "float64"
                name = f"{signal} ({network.formats[signal]})" if is_chosen else signal
                self._fail(epoch, f"{name} left the range of its format")
            if signal in self.values and self._is_beyond(network, signal):
                self._fail(epoch, f"{signal} grew far beyond the data")

    def check_errors(self, errors: Sequence[float], first_epoch: int) -> None:
        """Raise `DivergenceError` if the mean squared error of one of some passes is too large."""
        for epoch, error in enumerate(errors, first_epoch):
            if self.error < math.inf and not math.sqrt(error) <= self.error:
                self._fail(epoch, "error grew far beyond the targets")

    def _is_beyond(self, network: Network, signal: str) -> bool:
        """Tell whether a signal's present values are out of bounds, with no overflow to blame."""
        overflows = network.datapath.counts("overflows")
        if any(overflows[name] for name in self.excuses):
            return False
        low, high = self.values[signal]
        fields = [held for held in network.parts.fields(Learned) if held.signal == signal]
        arrays = [network.values(*held.place) for held in fields]
        return not all(((low <= array) & (array <= high)).all() for array in arrays)

    def _fail(self, epoch: int, cause: str) -> NoReturn:
        """Raise the error that names the epoch, the cause and the cure."""
        raise DivergenceError(f"training diverged in epoch {epoch}, as {cause}: {self.cure}")
