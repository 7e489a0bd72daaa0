"""How the LMS filter keeps its defaults and binary points suited to a stream that changes.

A stream may start in silence, so its first rows can say little about its later loudness. The filter
therefore measures each call's rows before it learns from them. If they have outgrown the rows that
the defaults came from, the filter moves its weights into a new network that suits them.
"""

import math
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from neurosim.equations.resolve import Range, reach
from neurosim.formats.fixed import Fixed
from neurosim.formats.precision import read_entries
from neurosim.learners.online import OnlineLearner
from neurosim.learners.signal_levels import (
    Levels,
    centring_scaler,
    filling_level,
    offsets_of,
    row_energies,
)
from neurosim.network import DotProductUnits
from neurosim.network.blueprint import Blueprint, range_of
from neurosim.network.constant_checks import check_rate
from neurosim.network.network import Network
from neurosim.network.scaling import BLOCK_VALUES, LARGEST, Samples
from neurosim.training import parameters, stream_checks
from neurosim.training.binary_points import Placement
from neurosim.training.passes import OnlineRun
from neurosim.training.schedule import Schedule
from neurosim.training.warnings import Fault

RECENT_ROWS = 256
"""A call with fewer rows than this is measured together with this many earlier rows."""
STREAM_MARGIN = 2
"""In a stream, the defaults are renewed when rows come with this many times the energy."""
FIT_MARGIN = 16
"""After `fit` or `with_precision`, it takes this many times the energy."""
TARGET_MARGIN = 4
"""In a stream, they are also renewed when the targets' power rises or falls by this factor."""


class LevelFollower(OnlineLearner):
    """The base class of `LMS`, which measures the signals and follows their levels in a stream."""

    fit_intercept: bool
    power: float | None

    _headroom = 4.0

    def _read(
        self, X: ArrayLike, y: ArrayLike | None, first: bool, classes: ArrayLike | None = None
    ) -> tuple[Samples, np.ndarray]:
        """Check the rows. The first rows also give the offsets and the levels."""
        samples, targets = super()._read(X, y, first, classes)
        if first:
            samples = self._centred(samples)
            self.levels_ = self._measure(samples, targets)._asdict()
            self.__dict__.pop("recent_", None)
        return samples, targets

    def _start_stream(self, samples: Samples, targets: np.ndarray) -> tuple[OnlineRun, list[Fault]]:
        self._remember(samples, targets)
        return super()._start_stream(samples, targets)

    def _continue_stream(
        self, samples: Samples, targets: np.ndarray
    ) -> tuple[OnlineRun, list[Fault]]:
        if "levels_" in vars(self):  # A model that version 0.2.0 saved keeps its settings.
            self._follow_levels(samples, targets)
            samples = self._later_rows(samples.X)  # The offsets may have changed.
        self._prevent_overshoot(samples)
        return super()._continue_stream(samples, targets)

    def _prevent_overshoot(self, samples: Samples) -> None:
        """Lower a default learning rate if a single row is too loud for it."""
        raise NotImplementedError

    def _finish_rounding(self, original: Network) -> None:
        super()._finish_rounding(original)
        self.__dict__.pop(
            "recent_", None
        )  # The new binary points suit the weights, as after `fit`.

    def _measure(self, samples: Samples, targets: np.ndarray) -> Levels:
        """Return the loudness of some rows and their targets."""
        return Levels.of(samples, targets, bool(self.fit_intercept))

    def _centred(self, samples: Samples) -> Samples:
        """Return the rows with their offset subtracted, if the parameters allow that."""
        if self.scale is not None or self.power is not None or not self.fit_intercept:
            return samples
        entries = read_entries(self.precision)
        request = entries.get("input", entries.get("*"))
        if request and not request.open_sign and not getattr(request.format, "signed", True):
            return samples  # An unsigned input could not hold the centred values.
        if not np.abs(samples.raw_extremes).max() <= LARGEST["float64"]:
            samples.refuse()
        return Samples(samples.X, centring_scaler(samples.X))

    def _remember(self, samples: Samples, targets: np.ndarray) -> None:
        """Keep the latest rows and targets, to be measured together with the next call's."""
        kept = min(RECENT_ROWS, BLOCK_VALUES // samples.width + 1)
        self.recent_ = np.array(samples.X[-kept:], float), targets[-kept:].copy()

    def _follow_levels(self, samples: Samples, targets: np.ndarray) -> None:
        """Renew the defaults or the binary points, if the stream has outgrown them."""
        is_stream = "recent_" in vars(self)  # Otherwise `fit` or `with_precision` chose them.
        if is_stream and len(samples) < RECENT_ROWS:
            recent_rows, recent_targets = self.recent_
            samples = self._later_rows(np.concatenate([recent_rows, samples.X]))
            targets = np.concatenate([recent_targets, targets])
        centred = self._centred(samples)
        earlier, latest = Levels(**self.levels_), self._measure(centred, targets)
        offset_change = offsets_of(centred.scaler) - offsets_of(samples.scaler)
        energy = latest.energy + np.square(offset_change).sum()
        margin = STREAM_MARGIN if is_stream else FIT_MARGIN

        if energy > margin * earlier.energy or (is_stream and _needs_new_defaults(latest, earlier)):
            self.levels_ = latest._asdict()
            self._move_to(self._with_new_defaults(centred, targets), centred, targets)
        elif not is_stream:
            return
        elif self._lacks_room(samples, targets):
            blueprint, parts = self.network_.blueprint, self.network_.real_parts()
            target_range = range_of(targets).union(blueprint.target_range)
            blueprint = replace(blueprint, parts=parts, target_range=target_range)
            self._move_to(blueprint, samples, targets)
        self._remember(samples, targets)

    def _with_new_defaults(self, samples: Samples, targets: np.ndarray) -> Blueprint:
        """Return the filter with what it has learned, but with the defaults for these rows."""
        old, learned = self.network_.blueprint, self.network_.real_parts()
        fresh = self.wire(samples, targets, np.random.RandomState(old.seed % 2**32))
        units = cast(DotProductUnits, learned.units)
        # The bias makes up for the change in the offsets, so that the outputs stay the same.
        offset_change = offsets_of(samples.scaler) - offsets_of(old.scaler)
        units = units._replace(biases=units.biases + np.sum(units.weights * offset_change))
        if self.learning_rate is None and len(samples) >= stream_checks.FEWEST_FIRST_ROWS:
            units = _unless_harmful(units, cast(DotProductUnits, fresh.units), samples, targets)
        return replace(
            old,
            parts=learned._replace(units=units, rule=fresh.rule),
            scaler=samples.scaler,
            learning_rate=self._first_schedule(samples, targets, fresh).learning_rate,
            target_range=range_of(targets),
        )

    def _lacks_room(self, samples: Samples, targets: np.ndarray) -> bool:
        """Tell whether these rows, or twice the present weights, overflow an open binary point."""
        network = self.network_
        if not network.datapath.fixed:
            return False
        needed = {signal: seen.widened(2) for signal, seen in network.learned_ranges().items()}
        needed |= {"input": range_of(samples.extremes), "target": range_of(targets)}
        requests = network.blueprint.requests(self.precision)
        for signal, values in needed.items():
            is_open = signal not in requests or requests[signal].open_point
            if is_open and not reach(cast(Fixed, network.formats[signal])).holds(values):
                return True
        return False

    def _move_to(self, blueprint: Blueprint, samples: Samples, targets: np.ndarray) -> None:
        """Go on in a new network whose open binary points suit these rows. Keep the counters."""
        old = self.network_
        offset_change = offsets_of(blueprint.scaler) - offsets_of(old.blueprint.scaler)
        schedule = Schedule(parameters.number("learning_rate", blueprint.learning_rate), epochs=1)
        train = partial(self._train, samples, targets, schedule)
        ranges = self._stream_ranges(Placement(blueprint, self.precision, samples, train))
        if not np.any(offset_change):
            ranges["input"] = ranges["input"].union(range_of(old.extremes))
        network = Network(blueprint, self.precision, ranges)
        check_rate(network, schedule.learning_rate)
        network.extremes, network.stuck = old.extremes - offset_change, old.stuck
        network.datapath.continue_from(old.datapath)
        self.network_ = network

    def _stream_ranges(self, placement: Placement) -> dict[str, Range]:
        ranges = super()._stream_ranges(placement)
        samples, levels = placement.samples, Levels(**self.levels_)
        if filling_level(samples.scaler):  # An exported delay line always starts with zeros.
            ranges["input"] = ranges["input"].union(range_of(-samples.scaler.low))
        for signal in "input", "target":
            if ranges[signal] == Range(0, 0):  # Zeros show no unit, so any range will do.
                ranges[signal] = Range(-1, 1)
        # A few rows move the weights little, but the levels show how large the weights will get.
        if levels.energy and levels.target_power:
            gain = math.sqrt(levels.target_power / levels.energy * samples.width)
        else:
            gain = float(ranges["target"].widened(1).high / ranges["input"].widened(1).high)
        ranges["weight"] = Range(-gain, gain).union(ranges.get("weight"))
        ranges["bias"] = ranges["target"].union(ranges.get("bias"))
        return ranges


def _needs_new_defaults(latest: Levels, earlier: Levels) -> bool:
    """Tell whether rows that are no louder than the earlier rows still call for new defaults."""
    if 2 * earlier.rows < min(latest.rows, RECENT_ROWS):  # The earlier rows were too few.
        return True
    if latest.energy * STREAM_MARGIN < earlier.energy:
        return False  # The targets of a quiet input are mostly noise, which says nothing.
    power = latest.target_power + (latest.target_offset - earlier.target_offset) ** 2
    return not earlier.target_power / TARGET_MARGIN <= power <= earlier.target_power * TARGET_MARGIN


def _unless_harmful(
    learned: DotProductUnits, fresh: DotProductUnits, samples: Samples, targets: np.ndarray
) -> DotProductUnits:
    """Return the learned unit, or a blank one if that has under half the error on the latest rows.

    What a filter has learned from the noise of a quiet start can be far worse than nothing.
    """
    latest = slice(-RECENT_ROWS, None)
    rows, wanted, loudness = samples[latest], targets[latest], row_energies(samples)[latest]
    error = loudness @ np.square(wanted - rows @ learned.weights[0] - learned.biases)
    blank_error = loudness @ np.square(wanted - fresh.biases)
    if error > 2 * blank_error:
        return learned._replace(weights=np.zeros_like(learned.weights), biases=fresh.biases)
    return learned
