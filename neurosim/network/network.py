"""`Network`, which joins a learner's parts to a datapath so that they can run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurosim.equations.resolve import Range, reach
from neurosim.formats.fixed import Fixed
from neurosim.formats.parse import Format
from neurosim.formats.precision import Precision
from neurosim.network.blueprint import Blueprint, range_of
from neurosim.network.constant_checks import check_rate
from neurosim.network.dispatch import call_compiled
from neurosim.network.faults import StuckBits
from neurosim.network.feed import Feed
from neurosim.network.growth import make_room, trim
from neurosim.network.loop import MOST_OPERATIONS, PassLog, PassPlan, run, start_pass
from neurosim.network.printing import described_parts, network_as_html, network_as_text
from neurosim.network.scaling import Samples, no_extremes
from neurosim.network.step import Step
from neurosim.network.table_devices import copied, settle_table
from neurosim.parts.fields import Learned, Number, Scratch, Total, Wire, field_of
from neurosim.parts.layers import Held, Parts, Place

_NO_NOTES = np.empty((0, 3)), np.empty((0, 0), np.int64), np.empty((0, 3))
"""The tallies, counters and ranges of a `PassLog` for predictions, which need none of them."""


class Network:
    """A learner's parts at one precision. Every fitted model has one as its ``network_``.

    Print it to see the parts, with the format of each signal. Call `step` to see the values of the
    signals for one sample, and `values` to read an array such as the weights.

    Parameters
    ----------
    blueprint : Blueprint
        The parts, with their starting values.
    precision : int, str, format, dict or None
        The formats of the signals, as in a learner's ``precision=``.
    expected : mapping of str to Range, optional
        The range that each stored signal is expected to need, by which its binary point is placed.
    reached : mapping of str to Range, optional
        The values that overflowed in an earlier run, for which open binary points make room.

    Attributes
    ----------
    parts : Parts
        The parts as they run. In fixed point their arrays hold codes.
    datapath : Datapath
        The formats, counters and random generators of all signals.
    extremes : ndarray of shape (2, features)
        The least and the greatest scaled value that the network has seen in each column.
    observed : dict of str to Range
        The ranges that a float run has shown for the activations, errors and gains of hidden
        layers.
    stuck : dict of (str, str) to StuckBits
        The stuck bits of each table that has any, by the names of its part and its field.
    """

    def __init__(
        self,
        blueprint: Blueprint,
        precision: Precision,
        expected: Mapping[str, Range] | None = None,
        reached: Mapping[str, Range] | None = None,
    ) -> None:
        self.blueprint = blueprint
        expected = expected or {}
        self.datapath = blueprint.datapath(precision, expected, reached or {})
        self.extremes = no_extremes(blueprint.parts.inputs.width)
        self.observed = {name: expected[name] for name in blueprint.observed if name in expected}
        self.stuck: dict[Place, StuckBits] = {}
        devices_in_use = {
            place: device
            for place, device in blueprint.table_devices.items()
            if blueprint.parts.field(*place).signal in self.formats
        }
        self.table_devices = copied(devices_in_use)
        loaded = {}
        for held in blueprint.parts.fields():
            load = held.kind.load if held.signal in self.formats else held.kind.idle
            loaded[held.place] = load(held.value, self.datapath)
        self.parts: Parts = blueprint.parts.replaced(loaded).copy(self.datapath.spec.padded)

    @property
    def formats(self) -> dict[str, Format]:
        """The format of every signal."""
        return self.datapath.formats

    def tables(self) -> list[Held]:
        """Return every learned table of weights that is in use.

        Each has its ``signal``, its stored ``value``, and the ``place`` that `values` takes.
        """
        return [held for held in self.parts.tables() if held.signal in self.formats]

    @property
    def weight_count(self) -> int:
        """How many weights all tables hold."""
        listed, learned = self.parts.listed, self.blueprint.table_positions
        return sum([listed[part][field].size for part, field in learned])

    @property
    def unit_count(self) -> int:
        """How many units all layers have."""
        return sum(len(layer.weights) for layer in self.parts.layers)

    def shallow_copy(self) -> Network:
        """Return a network that shares all its attributes, as ``copy.copy`` does but faster."""
        other = object.__new__(Network)
        other.__dict__ = vars(self).copy()
        return other

    def copy(self) -> Network:
        """Return a network with its own weights, counters and random generators.

        Only a new network or a copy may run. Kernels read a little past the end of each array, and
        other networks, such as one that was unpickled, may have no room there.
        """
        other = self.shallow_copy()
        other.parts = self.parts.copy(self.datapath.spec.padded)
        other.datapath = self.datapath.copy()
        other.extremes = self.extremes.copy()
        other.table_devices = copied(self.table_devices)
        return other

    def values(self, part: str, field: str) -> np.ndarray:
        """Return one field of one part as real values, as in ``values("units", "weights")``."""
        held = self.parts.field(part, field)
        signal_format = self.formats.get(held.signal)
        return signal_format.decode(held.value) if signal_format else held.value.astype(float)

    def learned_ranges(self) -> dict[str, Range]:
        """Return the range of the values that each learned signal holds now."""
        ranges: dict[str, Range] = {}
        for held in self.parts.fields(Learned):
            name, codes = held.signal, held.value
            if name in self.formats and codes.size:
                low, high = codes.item(codes.argmin()), codes.item(codes.argmax())
                step = self.formats[name].step
                ranges[name] = Range(low * step, high * step).union(ranges.get(name))
        return ranges

    def real_parts(self) -> Parts:
        """Return the parts as they are now, with real values in place of codes."""
        real = {held.place: held.value for held in self.blueprint.parts.fields()}
        for held in self.parts.fields(Learned | Total | Wire | Scratch):
            if isinstance(held.kind, Learned | Total):
                real[held.place] = self.values(*held.place)
            elif isinstance(held.kind, Wire):
                real[held.place] = np.zeros(np.shape(held.value))
            elif held.kind.most:
                real[held.place] = np.zeros_like(held.value)
        return self.parts.replaced(real).copy()

    def with_precision(
        self, precision: Precision, expected: Mapping[str, Range] | None = None
    ) -> Network:
        """Return a network that has learned what this one has, rounded to another `precision`."""
        blueprint = replace(
            self.blueprint, parts=self.real_parts(), table_devices=self.table_devices
        )
        ranges = blueprint.with_room(blueprint.stored)
        for name in blueprint.observed:
            signal_format = self.formats[name]
            if name in self.observed:
                ranges[name] = self.observed[name]
            elif isinstance(signal_format, Fixed):  # Explicit formats needed no float run.
                ranges[name] = reach(signal_format)
        ranges |= {**(expected or {}), "input": range_of(self.extremes)}
        converted = Network(blueprint, precision, ranges)
        converted.extremes = self.extremes.copy()
        return converted

    @property
    def target_type(self) -> type[np.number]:
        """The type of the array in which the compiled loop takes the targets."""
        return np.float64 if self.blueprint.target_range and not self.datapath.fixed else np.int64

    @property
    def output_format(self) -> Format:
        """The format of the units' outputs."""
        return self.formats[field_of(self.parts.units, "outputs").signal.name]

    def learn(self, feed: Feed, plan: PassPlan, log: PassLog, step: int, stop: int) -> int:
        """Take training steps from `step` towards `stop`, and return the number of the next step.

        This makes one call of the compiled loop, which may end before `stop`. A layer that grows is
        left with unused rows, which `trim` removes.
        """
        needs_python = self.stuck or self.table_devices  # These are applied after every step.
        stop = step + make_room(self, 1 if needs_python else stop - step)
        before = self._prime_devices()
        step = self._run(feed, plan, log, step, stop)
        self._settle_tables(before)
        self.impose_faults()
        return step

    def recall(self, samples: Samples, outputs: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Return each sample's winner and, if `outputs` is true, every unit's real output.

        This moves the counters. To leave a model unchanged, call it on a `copy`.
        """
        winners = np.empty(len(samples), np.int64)
        columns = len(self.parts.units.outputs) if outputs else 0
        codes = np.empty((len(samples), columns), self.datapath.dtype())
        plan = PassPlan(np.empty(0, self.target_type), rewinds=self.datapath.draws)
        for rows, feed in self.queries(samples, Feed.for_steps):
            order = np.arange(rows.stop - rows.start, dtype=np.int64)
            log = PassLog(order, winners[rows], codes[rows], *_NO_NOTES)
            self._run(feed, plan, log, 0, len(log.order))
        return winners, self.output_format.decode(codes) if outputs else codes

    def queries(
        self, samples: Samples, feed: Callable[..., Feed] = Feed.of
    ) -> Iterator[tuple[slice, Feed]]:
        """Yield the samples to predict in blocks, each as its slice of rows and its `Feed`.

        The state of the random generators is marked first, so that every sample can start from it.
        """
        if self.datapath.draws:
            signals = self.datapath.signals
            signals["rewound_state"] = signals["state"]
        for rows, block in samples.blocks(MOST_OPERATIONS // (self.weight_count + 1)):
            yield rows, feed(block, self.datapath, self.extremes)

    def start_pass(self, rows: int) -> None:
        """Tell a rule that sums over batches after how many rows the pass ends."""
        start_pass(self.parts.rule, rows)

    def answers(self, winners: Any) -> Any:
        """Return the answer for each winner: its class if units have classes, or else itself."""
        labels = None if self.blueprint.classes is None else self.parts.labels
        return winners if labels is None or not len(labels) else labels[winners]

    def impose_faults(self) -> None:
        """Force the stuck bits of the weights, if there are any."""
        for place, stuck in self.stuck.items():
            table = self.parts.field(*place)
            stuck.impose(table, self.parts.part(table.part), self.formats[table.signal])

    def _prime_devices(self) -> dict[Place, np.ndarray]:
        """Prepare the layers' devices, and return a copy of each further table with a device."""
        parts = self.parts
        parts.device.prime(parts.units)
        for device, layer in zip(parts.hidden_devices, parts.hidden, strict=False):
            device.prime(layer)
        return {place: parts.field(*place).value.copy() for place in self.table_devices}

    def _settle_tables(self, before: Mapping[Place, np.ndarray]) -> None:
        """Apply the device of each further table, given the tables from `before` the step."""
        for place, device in self.table_devices.items():
            settle_table(device, self.parts.field(*place), before[place], self.datapath)

    def _run(self, feed: Feed, plan: PassPlan, log: PassLog, step: int, stop: int) -> int:
        given = feed, plan, log, self.datapath.memory, step, stop
        return int(call_compiled(run, self.datapath, self.parts, *given))

    def step(self, x: ArrayLike, label: object = None, *, rate: float | None = None) -> Step:
        """Pass one sample through the network, and record the values of every signal.

        The step runs as plain Python on a copy, so the model is unchanged.

        Parameters
        ----------
        x : array_like of shape (features,)
            The sample, before any scaling.
        label : optional
            The sample's class, or its real target. With a label, the update is recorded too. A
            clusterer needs no label, and always records its update.
        rate : float, optional
            The learning rate for this step. By default it is the model's ``learning_rate``.

        Returns
        -------
        Step
            The values of every signal, the winner, and the units that were updated.
        """
        width = self.parts.inputs.width
        row = np.ma.filled(np.ma.asarray(x, np.float64), np.nan)
        if row.shape not in ((width,), (1, width)):
            raise ValueError(
                f"step takes one sample of {width} features, not an array of shape {row.shape}"
            )
        scaled = Samples(row.reshape(1, width), self.blueprint.scaler)[0]
        target = self._target_for(label)
        if rate and target is not None and "rate" in self.formats:
            check_rate(self, rate)
        return self.copy().advance(scaled, target, rate)

    def _target_for(self, label: object) -> Number | None:
        """Return the target that `advance` takes for a user's label, or None only to predict."""
        if self.blueprint.target_range:
            if label is None or (isinstance(label, Real) and np.isfinite(float(label))):
                return label
            raise ValueError(f"the target must be a finite number, not {label!r}")
        if self.blueprint.classes is None:
            return 0  # A clusterer learns without a label.
        if label is None:
            return None
        classes = self.blueprint.classes.tolist()
        if label not in classes:
            raise ValueError(f"unknown label {label!r}: the classes are {classes}")
        return classes.index(label)

    def advance(self, scaled: np.ndarray, target: Number | None, rate: float | None = None) -> Step:
        """Do what `step` does with a row that is already scaled, but keep what is learned.

        `target` is a position in the classes, or a real target. With None, nothing is learned.
        """
        rate = self.blueprint.learning_rate if rate is None else rate
        make_room(self, 1)
        before = self._prime_devices()
        step = Step(self.parts, self.datapath, self.blueprint, scaled, target, rate)
        if target is not None:
            self._settle_tables(before)
        self.impose_faults()
        trim(self)
        return step

    def layers(self) -> list[tuple[str, dict[str, Format]]]:
        """Return each part's description, with the formats of the signals that it first uses."""
        return [(part.text, part.formats) for part in described_parts(self)]

    def _repr_html_(self) -> str:
        return network_as_html(self)

    def __repr__(self) -> str:
        return network_as_text(self)
