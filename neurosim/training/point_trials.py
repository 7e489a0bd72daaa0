"""The trial runs from which the open binary points of one fit are chosen."""

from collections.abc import Callable, Mapping
from typing import Generic, TypeVar

import numpy as np

from neurosim.equations.resolve import Range
from neurosim.errors import DivergenceError, PrecisionError
from neurosim.formats.precision import Precision, any_fixed
from neurosim.network.blueprint import Blueprint
from neurosim.network.network import Network
from neurosim.network.scaling import Samples
from neurosim.training import narrowing
from neurosim.training.training_run import TrainingRun

CLEAR_GAP = 0.03
"""One run is clearly worse than another if it gets this further share of the rows wrong."""
NEGLIGIBLE_ERROR = 1e-3
"""A regressor's error does not matter below this share of the greatest target."""

Trained = TypeVar("Trained", bound=TrainingRun)
Ranges = dict[str, Range]
"""For some signals, the range that each must hold. This decides where its binary point goes."""


class PointTrials(Generic[Trained]):
    """Trains one blueprint on one data set, in float64 or with various binary points.

    Parameters
    ----------
    blueprint : Blueprint
        The parts of the network, with their starting values.
    precision : int, str, format, dict or None
        What the user passed as ``precision``.
    samples : Samples
        The training rows.
    train : callable
        Trains a new network on those rows, always in the same order, and returns the run.
    known : mapping of str to Range, optional
        The ranges of those learned signals that are known without a float64 run.
    float_run : list of TrainingRun, optional
        Receives the float64 run once it is made. Fits that differ only in their precision can
        pass the same list, and so share that run.

    Attributes
    ----------
    requests : dict of str to Request
        What `precision` asks for each signal that it covers.
    open : list of str
        The signals whose binary point is to be chosen.
    narrowable : list
        The weight tables with so few bits that finer steps may be worth a smaller range.
    has_float_run : bool
        Whether this fit has needed the float64 run. A run that another fit has shared does not
        count until then, so that sharing changes no result.
    """

    def __init__(
        self,
        blueprint: Blueprint,
        precision: Precision,
        samples: Samples,
        train: Callable[[Network], Trained],
        known: Mapping[str, Range] | None = None,
        float_run: list[TrainingRun] | None = None,
    ) -> None:
        self.blueprint = blueprint
        self.precision = precision
        self.samples = samples
        self.train = train
        self.known = dict(known or {})
        self.requests = blueprint.requests(precision)
        self.open = self._open_signals()
        short = [name for name in self.open if narrowing.may_narrow(self.requests.get(name))]
        tables = blueprint.parts.tables() if short else []
        self.narrowable = [table for table in tables if table.signal in short]
        self.has_float_run = False
        self._shared_float_run = [] if float_run is None else float_run
        self._runs: dict[tuple[tuple[str, Range], ...], Trained] = {}

    @property
    def float_run(self) -> TrainingRun:
        """The same training in float64, which is run when it is first needed."""
        if not self._shared_float_run:
            self.train_in_float()
        self.has_float_run = True
        return self._shared_float_run[0]

    def train_in_float(self) -> Trained:
        """Train in float64, and keep the outcome as `float_run`."""
        run = self.train(Network(self.blueprint, None))
        self.has_float_run = True
        # A plain TrainingRun does not keep the training rows in memory, as a subclass may.
        self._shared_float_run.append(TrainingRun(run.network, run.ranges, run.errors))
        return run

    def float_weights(self) -> dict[str, np.ndarray]:
        """Return what float64 has learned in each `narrowable` table, by the table's signal."""
        network = self.float_run.network
        return {table.signal: network.values(*table.place) for table in self.narrowable}

    def train_with(self, ranges: Ranges) -> Trained:
        """Return the run whose binary points hold `ranges`. No run is made twice."""
        key = tuple(ranges.items())
        if key not in self._runs:
            self._runs[key] = self.train(Network(self.blueprint, self.precision, ranges))
        return self._runs[key]

    def try_with(self, ranges: Ranges) -> Trained | None:
        """Return the run of `train_with`, or None if it diverges or its formats are refused."""
        try:
            return self.train_with(ranges)
        except (DivergenceError, PrecisionError):
            return None

    def lags(self, run: TrainingRun) -> bool:
        """Tell whether the last pass of a run had clearly more errors than float64's."""
        errors, float_errors = run.errors[-1], self.float_run.errors[-1]
        if targets := self.blueprint.target_range:
            # On data without noise, float64's error is next to zero, and too strict a yardstick.
            negligible = NEGLIGIBLE_ERROR * max(-targets.low, targets.high)
            return bool(errors > 2 * float_errors + negligible**2)
        by_chance = 2 * (errors + float_errors) ** 0.5  # Two standard deviations.
        return errors - float_errors > max(CLEAR_GAP * len(self.samples), by_chance)

    def _open_signals(self) -> list[str]:
        """Return the signals that have no binary point yet, and whose range only data can show."""
        blueprint, requests = self.blueprint, self.requests
        if not any_fixed(requests):
            return []
        in_use = blueprint.signals
        named = [name for name, request in requests.items() if request.open_point]
        unnamed = [name for name in blueprint.stored if name in in_use and name not in requests]
        bounded = blueprint.constants | blueprint.bounds
        return [name for name in named + unnamed if name not in bounded]
