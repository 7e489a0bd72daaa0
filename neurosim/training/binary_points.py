"""Training with binary points left open: find where they belong, and move them if need be."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import dropwhile
from typing import Any, Generic, TypeVar

from neurosim.equations.resolve import Range, place, reach
from neurosim.errors import DivergenceError, PrecisionError
from neurosim.formats.fixed import Fixed
from neurosim.formats.names import beside, role_of
from neurosim.formats.precision import Precision, any_fixed
from neurosim.network.blueprint import Blueprint, range_of
from neurosim.network.network import Network
from neurosim.network.scaling import Samples
from neurosim.training import narrowing

MOST_MOVES = 6
LAG = 0.03
"""A run is behind float64 once it errs on so much more of the rows."""
NEGLIGIBLE = 1e-3
"""An error of a regressor that is so small, beside the greatest target."""
SLACK, AMPLE_BITS = 0.005, 8
"""A finer point is sought for a model that errs on so much more; from so many bits, if it lags."""


@dataclass
class TrainingRun:
    """A network in training, and what has been seen of it.

    Attributes
    ----------
    network : Network
    ranges : dict of str to Range
        Where each learned signal has been.
    errors : list of int
        One count for each pass, or with real targets their mean square.
    final_errors : float or None
        Those of the trained network on its training rows, once they have been counted.
    """

    network: Network
    ranges: dict[str, Range] = field(default_factory=dict)
    errors: list[Any] = field(default_factory=list)
    final_errors: float | None = field(default=None, kw_only=True)

    def errors_at_end(self, count_errors: ErrorCounter) -> float:
        """Count the trained network's errors once. The last pass says less of where it ended."""
        if self.final_errors is None:
            self.final_errors = count_errors(self.network)
        return self.final_errors

    def observe(self) -> None:
        """Widen `ranges` to the values that the network holds now."""
        for name, now in self.network.learned_ranges().items():
            self.ranges[name] = now.union(self.ranges.get(name))


Trained = TypeVar("Trained", bound=TrainingRun)
ErrorCounter = Callable[[Network], float]
OnFewRows = Callable[[], tuple["Placement[Any]", ErrorCounter]]


class Placement(Generic[Trained]):
    """The search for the open binary points of one fit.

    Parameters
    ----------
    blueprint : Blueprint
    precision : int, str, format, dict or None
    samples : Samples
    train : callable
        Trains a new network on the data, always in the same order.
    known : mapping of str to Range, optional
        Ranges of learned signals that need no float run.
    float_run : list of TrainingRun, optional
        Holds the float64 run once it is made, so that fits at other precisions can share it.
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
        self.blueprint, self.precision, self.known = blueprint, precision, dict(known or {})
        self.samples, self.train = samples, train
        self._kept: list[TrainingRun] = [] if float_run is None else float_run
        self._tried: dict[Any, Trained] = {}
        # Whether this fit has needed that run. What other fits have left must change no result.
        self.has_float_run = False
        self.requests = requests = blueprint.requests(precision)
        self.finer: dict[str, Range] = {}  # Of signals that are left to saturate, as that helps.
        fixed, used = any_fixed(requests), blueprint.signals
        unnamed = [name for name in blueprint.stored if name in used and name not in requests]
        named = [name for name, request in requests.items() if request.open_point]
        settled = blueprint.constants | blueprint.bounds
        self.open = [name for name in named + unnamed if fixed and name not in settled]
        few_bits = [name for name in self.open if narrowing.may_narrow(requests.get(name))]
        tables = blueprint.parts.tables() if few_bits else []
        self.narrowable = [table for table in tables if table.signal in few_bits]

    @property
    def float_run(self) -> TrainingRun:
        """The same training in float64, which is made once."""
        if not self._kept:
            self._train_in_float()
        self.has_float_run = True
        return self._kept[0]

    def _train_in_float(self) -> Trained:
        run, self.has_float_run = self.train(Network(self.blueprint, None)), True
        self._kept.append(
            TrainingRun(run.network, run.ranges, run.errors)
        )  # Without any hold on the data.
        return run

    def expected(self) -> dict[str, Range]:
        """Return the range of the inputs, and of a float64 run, where open points need them."""
        if not self.open:
            return {}
        unknown = set(self.blueprint.stored) - {"input", "target", *self.known}
        ranges = self.known
        if unknown and set(self.open) - {"input", "target"}:
            ranges = self.float_run.ranges | self.float_run.network.observed
        expected = {name: seen for name, seen in ranges.items() if name in self.blueprint.stored}
        expected = self.blueprint.with_room(expected)
        for table in self.blueprint.parts.tables():
            name = beside(table.signal, "forward_weight")
            if name in self.open and narrowing.may_narrow(request := self.requests[name]):
                trained = self.float_run.network.values(*table.place)
                covering = place(request, range_of(trained))
                expected[name] = reach(narrowing.closest(trained, covering, request))
        return expected | {"input": range_of(self.samples.extremes)}

    def fit(
        self,
        count_errors: ErrorCounter | None = None,
        on_few_rows: OnFewRows | None = None,
    ) -> Trained:
        """Train; while an open point overflows to the run's harm, make room and train again.

        A classifier tells how to `count_errors` on the training rows, and may get finer points.
        With many rows, it can give the same search `on_few_rows`, where trials cost little.
        """
        if self.precision is None:
            return self._train_in_float()
        expected = self.expected()
        if count_errors is None:
            run = first = self._train_with(expected)
        else:
            run = first = self._search(expected, count_errors, on_few_rows)
        if self.finer:
            return run
        reached: dict[str, Range] = {}
        for _ in range(MOST_MOVES):
            if not (beyond := self._overflowed(run)):
                return run
            reached |= {name: far.union(reached.get(name)) for name, far in beyond.items()}
            try:
                moved = self.train(Network(self.blueprint, self.precision, expected, reached))
            except (DivergenceError, PrecisionError):
                break
            # Hidden layers that have been clipped may still learn more than with coarser steps.
            if self.blueprint.parts.hidden and moved.errors[-1:] > run.errors[-1:]:
                return run
            run = moved
        # Drift that follows the point wherever it goes is only made worse by coarser steps.
        return first if self._overflowed(run) else run

    def _search(
        self, expected: dict[str, Range], count_errors: ErrorCounter, on_few_rows: OnFewRows | None
    ) -> Trained:
        """Return a classifier's best run, after a shortcut to it where there is one."""
        has_trained = self.has_float_run and self.float_run.errors
        if self.narrowable and has_trained and self._are_ample():
            if self.blueprint.parts.hidden:  # On few rows, its weights would not grow as far.
                guess = self._holding_most(expected)
                tried = self._try(expected, guess)
                if tried and not (self.lags(tried) or self._overflowed(tried)):
                    self.finer = guess
                    return tried
            elif on_few_rows:
                few, count_few = on_few_rows()
                guess = few.clearly_better(expected, count_few)
                if guess and (tried := self._try(expected, guess)):
                    self.finer = guess
                    if not self.lags(tried):
                        return tried
                    return self._climb(tried, expected, few.contenders(expected), count_errors)
        return self.narrow(self._train_with(expected), expected, count_errors)

    def clearly_better(
        self, expected: dict[str, Range], count_errors: ErrorCounter
    ) -> dict[str, Range]:
        """Return finer ranges for the tables, if a search finds some that gain more than luck."""
        try:
            if not self.lags(covering := self._train_with(expected)):
                return {}
            best = self.narrow(covering, expected, count_errors)
        except (DivergenceError, PrecisionError):
            return {}
        gain = covering.errors_at_end(count_errors) - best.errors_at_end(count_errors)
        return self.finer if gain > LAG * len(self.samples) else {}

    def contenders(self, expected: dict[str, Range]) -> list[dict[str, Range]]:
        """Return ever finer ranges, from the first whose run errs about as seldom as the best."""
        choices = [{}, *self._ever_finer(expected)]
        most = self._train_with(expected | self.finer).errors[-1] + LAG * len(self.samples)
        return list(dropwhile(lambda c: self._train_with(expected | c).errors[-1] > most, choices))

    def _climb(
        self,
        run: Trained,
        expected: dict[str, Range],
        choices: list[dict[str, Range]],
        count_errors: ErrorCounter,
    ) -> Trained:
        """Move the `finer` points a place at a time, either way, for as long as that helps."""
        errors = partial(TrainingRun.errors_at_end, count_errors=count_errors)
        best, start = run, choices.index(self.finer)
        for onward in choices[start + 1 :], choices[:start][::-1]:
            for finer in onward:
                tried = self._try(expected, finer)
                if not tried or errors(tried) >= errors(best):
                    break
                best, self.finer = tried, finer
            if best is not run:
                break
        return best

    def narrow(
        self, run: Trained, expected: Mapping[str, Range], count_errors: ErrorCounter
    ) -> Trained:
        """Return the run that ends best, of one and those with finer points for the weights."""
        if not (self.narrowable and run.errors and self.has_float_run):
            return run
        if self._are_ample() and not self.lags(run):
            return run
        errors = partial(TrainingRun.errors_at_end, count_errors=count_errors)
        best, rows = run, len(self.samples)
        by_chance = 0 if self.blueprint.parts.hidden else LAG * rows  # One layer ends more by luck.
        for ranges in self._ever_finer(expected):
            if errors(best) <= errors(self.float_run) + SLACK * rows:
                break
            if not (tried := self._try(expected, ranges)):
                break
            if errors(tried) < errors(best):
                best, self.finer = tried, ranges
            # Without clipping, a worse run was unlucky, and says nothing of still finer points.
            elif errors(tried) > errors(best) + by_chance and _clips(tried.network):
                break
        return best

    def _train_with(self, ranges: Mapping[str, Range]) -> Trained:
        """Return the run whose open points hold some ranges, which is made once."""
        if (key := tuple(ranges.items())) not in self._tried:
            self._tried[key] = self.train(Network(self.blueprint, self.precision, ranges))
        return self._tried[key]

    def _try(self, expected: Mapping[str, Range], finer: dict[str, Range]) -> Trained | None:
        """Train with some finer ranges; there is no run if it diverges or does not fit."""
        try:
            return self._train_with({**expected, **finer})
        except (DivergenceError, PrecisionError):
            return None

    def _are_ample(self) -> bool:
        return all(self.requests[t.signal].format.bits >= AMPLE_BITS for t in self.narrowable)

    def _ever_finer(self, expected: Mapping[str, Range]) -> Iterator[dict[str, Range]]:
        """Yield the ranges that move the points of all tables together, a place at a time."""
        formats: dict[str, Any] = self.blueprint.datapath(self.precision, expected, {}).formats
        signals = [table.signal for table in self.narrowable]
        trained = [self.float_run.network.values(*table.place) for table in self.narrowable]
        ever_finer = [
            narrowing.finer(formats[name], self.requests[name], weights)
            for name, weights in zip(signals, trained, strict=True)
        ]
        for forms in zip(*ever_finer, strict=True):
            ranges = {}
            for name, form in zip(signals, forms, strict=True):
                ranges[name], bias = reach(form), beside(name, "bias")
                follows = role_of(name) == "weight" and bias in self.open
                if follows and formats[bias].point < form.point:
                    ranges[bias] = reach(replace(formats[bias], frac_bits=form.point))
            yield ranges

    def _holding_most(self, expected: Mapping[str, Range]) -> dict[str, Range]:
        """Return the ranges that a net with hidden layers tries first, if they are finer ones.

        Among its many weights, a few large ones would set the point for all.
        """
        trained = {t.signal: self.float_run.network.values(*t.place) for t in self.narrowable}
        finest: dict[str, Range] = {}
        for ranges in self._ever_finer(expected):
            if not all(narrowing.holds_most(ranges[name], trained[name]) for name in trained):
                break
            finest = ranges
        return finest

    def lags(self, run: TrainingRun) -> bool:
        """Tell whether a run ends with clearly more errors than the float64 run."""
        errors, float_errors = run.errors[-1], self.float_run.errors[-1]
        if real := self.blueprint.target_range:  # Without noise, float64 leaves no error to go by.
            return bool(errors > 2 * float_errors + (NEGLIGIBLE * max(-real.low, real.high)) ** 2)
        chance = 2 * (errors + float_errors) ** 0.5
        return errors - float_errors > max(LAG * len(self.samples), chance)

    def clamped(self, run: TrainingRun) -> list[str]:
        """Return the signals whose clamps were meant, or that are open and did a run no harm."""
        if not (self.has_float_run and run.errors and run.network.datapath.total("overflows")):
            return self.blueprint.meant_to_clip
        ranged = {*run.ranges, *self.blueprint.observed}
        formats = {name: run.network.formats[name] for name in self.open if name in ranged}
        clamps = [n for n, form in formats.items() if isinstance(form, Fixed) and form.saturates]
        return self.blueprint.meant_to_clip + (list(self.finer) if self.lags(run) else clamps)

    def _overflowed(self, run: TrainingRun) -> dict[str, Range]:
        if not (self.open and run.network.datapath.total("overflows")):
            return {}
        harmless = self.clamped(run)
        entries = {n: run.network.datapath.signal(n) for n in self.open if n not in harmless}
        return {n: Range(e["lowest"], e["highest"]) for n, e in entries.items() if e["overflows"]}


def _clips(network: Network) -> bool:
    """Tell whether the weights were clipped more often than there are weights."""
    counts = [network.datapath.signal(table.signal) for table in network.tables()]
    return sum(own["overflows"] + own["near_misses"] for own in counts) > network.weight_count
