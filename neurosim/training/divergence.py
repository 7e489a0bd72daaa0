"""The check that training has not run away. A learner only says what its `Limit` is."""

from __future__ import annotations

import math
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from neurosim.equations.resolve import Range
from neurosim.errors import DivergenceError
from neurosim.network.network import Network
from neurosim.parts.fields import Learned

FINITE = Range(-sys.float_info.max, sys.float_info.max)


@dataclass(frozen=True)
class Limit:
    """How far a healthy run of some learner goes. Every learned value must also stay finite.

    Attributes
    ----------
    values : mapping of str to (low, high)
        For some learned signals, where they stay. An end may be an array with one for each input.
    error : float
        The greatest root mean square error of a regressor's pass.
    excuses : collection of str
        The signals whose overflow can throw values beyond `values`. That has its own warning.
    cure : str
        What the user can do about a run that has diverged.
    when_full : str
        If a step that learns nothing is an error, as a growing layer is full, its message.
    """

    values: Mapping[str, tuple[Any, Any]] = field(default_factory=dict)
    error: float = math.inf
    excuses: Collection[str] = ()
    cure: str = "lower learning_rate, or scale the inputs"
    when_full: str = ""

    @cached_property
    def safe(self) -> Range:
        """The range that is within every limit, so the compiled loop goes on without a check."""
        lows = [float(np.max(low)) for low, _ in self.values.values()]
        highs = [float(np.min(high)) for _, high in self.values.values()]
        return Range(max([FINITE.low, *lows]), min([FINITE.high, *highs]))

    def check_values(self, network: Network, ranges: Mapping[str, Range], epoch: int) -> None:
        """Raise an error if a learned signal, which has been within some range, has run away."""
        for signal, seen in ranges.items():
            if self.safe.holds(seen):
                continue
            if not FINITE.holds(seen):
                # Open points are placed by a run in float64, which the user has not asked for.
                is_chosen = network.datapath.build != "float64"
                name = f"{signal} ({network.formats[signal]})" if is_chosen else signal
                self._fail(epoch, f"{name} left the range of its format")
            if signal in self.values and self._is_beyond(network, signal):
                self._fail(epoch, f"{signal} grew far beyond the data")

    def check_errors(self, errors: Sequence[float], first_epoch: int) -> None:
        """Raise an error if the mean squared errors of some passes have run away."""
        for epoch, error in enumerate(errors, first_epoch):
            if self.error < math.inf and not math.sqrt(error) <= self.error:
                self._fail(epoch, "error grew far beyond the targets")

    def _is_beyond(self, network: Network, signal: str) -> bool:
        overflows = network.datapath.counts("overflows")
        if any(overflows[name] for name in self.excuses):
            return False
        low, high = self.values[signal]
        fields = [held for held in network.parts.fields(Learned) if held.signal == signal]
        arrays = [network.values(*held.place) for held in fields]
        return not all(((low <= array) & (array <= high)).all() for array in arrays)

    def _fail(self, epoch: int, cause: str) -> NoReturn:
        raise DivergenceError(f"training diverged in epoch {epoch}, as {cause}: {self.cure}")
