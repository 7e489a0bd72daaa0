"""Choosing the binary points that the user has left open, as ``precision=8`` does.

1. Train in float64, and put each binary point where the format just covers that run's values.
2. For a classifier with short words, try finer points for the weights: see `finer_points`.
3. If an open signal overflows and that harms the run, give it more range and train again.
"""

from collections.abc import Mapping
from types import MappingProxyType

from neurosim.equations.resolve import Range, place, reach
from neurosim.errors import DivergenceError, PrecisionError
from neurosim.formats.fixed import Fixed
from neurosim.formats.names import beside
from neurosim.network.blueprint import range_of
from neurosim.network.network import Network
from neurosim.training import finer_points, narrowing
from neurosim.training.finer_points import FinerRun, OnFewRows
from neurosim.training.point_trials import PointTrials, Ranges, Trained
from neurosim.training.training_run import ErrorCounter, TrainingRun

__all__ = ["ErrorCounter", "Placement", "TrainingRun"]

MOST_WIDENINGS = 6
"""How many times training is repeated with more range for the signals that overflowed."""


class Placement(PointTrials[Trained]):
    """Places the open binary points of one fit. It takes the parameters of `PointTrials`.

    Attributes
    ----------
    finer : mapping of str to Range
        The signals that were given finer steps and are left to saturate, with their ranges.
    """

    finer: Mapping[str, Range] = MappingProxyType({})

    def fit(
        self, count_errors: ErrorCounter | None = None, on_few_rows: OnFewRows | None = None
    ) -> Trained:
        """Choose the binary points, and return the run that was trained with them.

        Parameters
        ----------
        count_errors : callable, optional
            Counts a classifier's wrong answers. Finer points are tried only if this is given.
        on_few_rows : callable, optional
            Sets up trials on a small part of the rows, which saves time on a large data set.
        """
        if self.precision is None:
            return self.train_in_float()
        expected = self.expected()
        if count_errors is None:
            run = self.train_with(expected)
        else:
            run, self.finer = self._search(expected, count_errors, on_few_rows)
        return run if self.finer else self._widen_while_overflowing(run, expected)

    def expected(self) -> Ranges:
        """Return the ranges that the open signals must hold, from the inputs and a float64 run."""
        if not self.open:
            return {}
        from_data = {"input", "target"}
        unknown = set(self.blueprint.stored) - from_data - set(self.known)
        ranges = self.known
        if unknown and set(self.open) - from_data:
            ranges = self.float_run.ranges | self.float_run.network.observed
        stored = {name: seen for name, seen in ranges.items() if name in self.blueprint.stored}
        expected = self.blueprint.with_room(stored)
        for table in self.blueprint.parts.tables():
            # A forward weight is a rounded copy that takes no updates, so it only has to be close.
            name = beside(table.signal, "forward_weight")
            if name in self.open and narrowing.may_narrow(self.requests[name]):
                request = self.requests[name]
                weights = self.float_run.network.values(*table.place)
                covering = place(request, range_of(weights))
                expected[name] = reach(narrowing.closest(weights, covering, request))
        return expected | {"input": range_of(self.samples.extremes)}

    def narrow(self, run: Trained, expected: Ranges, count_errors: ErrorCounter) -> Trained:
        """Return the best of `run` and the runs with finer points, and note those in `finer`."""
        best, self.finer = finer_points.best_run(self, expected, count_errors, run)
        return best

    def harmless_overflows(self, run: TrainingRun) -> list[str]:
        """Return the signals whose overflows in a run are no fault, and need no warning.

        Some are meant to clip, by the learner's design or by the choice of finer points. In a run
        that keeps up with float64, the clipping of any open signal has done no harm either.
        """
        meant = self.blueprint.meant_to_clip
        if not (self.has_float_run and run.errors and run.network.datapath.total("overflows")):
            return meant
        if self.lags(run):
            return meant + list(self.finer)
        ranged = {*run.ranges, *self.blueprint.observed}
        formats = {name: run.network.formats[name] for name in self.open if name in ranged}
        return meant + [
            name for name, each in formats.items() if isinstance(each, Fixed) and each.saturates
        ]

    def _search(
        self, expected: Ranges, count_errors: ErrorCounter, on_few_rows: OnFewRows | None
    ) -> FinerRun[Trained]:
        """Return a classifier's best run: from a guess if that works, or else a full search."""
        guessed = None
        if finer_points.may_guess(self):
            if self.blueprint.parts.hidden:  # On few rows, its weights would not grow as far.
                guessed = self._guess_from_weights(expected)
            elif on_few_rows:
                guessed = finer_points.guess_on_few_rows(self, expected, count_errors, on_few_rows)
        if guessed is not None:
            return guessed
        return finer_points.best_run(self, expected, count_errors, self.train_with(expected))

    def _guess_from_weights(self, expected: Ranges) -> FinerRun[Trained] | None:
        """Return the run whose points hold most of float64's weights, if that run is healthy."""
        guess = finer_points.ranges_for_most_weights(self, expected)
        run = self.try_with(expected | guess)
        if run is None or self.lags(run) or self._harmful_overflows(run):
            return None
        return FinerRun(run, guess)

    def _widen_while_overflowing(self, first: Trained, expected: Ranges) -> Trained:
        """Train again with room for the values that overflowed, until no harmful ones are left."""
        run = first
        reached: Ranges = {}
        for _ in range(MOST_WIDENINGS):
            overflows = self._harmful_overflows(run)
            if not overflows:
                return run
            reached |= {name: far.union(reached.get(name)) for name, far in overflows.items()}
            try:
                wider = self.train(Network(self.blueprint, self.precision, expected, reached))
            except (DivergenceError, PrecisionError):
                break
            # Hidden layers that are clipped may still learn more than they do with coarser steps.
            if self.blueprint.parts.hidden and wider.errors[-1:] > run.errors[-1:]:
                return run
            run = wider
        # Weights that drift out of every range are only made worse by coarser steps.
        return first if self._harmful_overflows(run) else run

    def _harmful_overflows(self, run: TrainingRun) -> Ranges:
        """Return how far the values went in each open signal whose overflow is a fault."""
        datapath = run.network.datapath
        if not (self.open and datapath.total("overflows")):
            return {}
        harmless = self.harmless_overflows(run)
        counters = {name: datapath.signal(name) for name in self.open if name not in harmless}
        return {
            name: Range(each["lowest"], each["highest"])
            for name, each in counters.items()
            if each["overflows"]
        }
