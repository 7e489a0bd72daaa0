"""A network: parts and a datapath, ready to run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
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
from neurosim.network.listing import idle_signals, signals_by_part
from neurosim.network.loop import MOST_OPERATIONS, Log, PassPlan, run, start_pass
from neurosim.network.scaling import Samples, no_extremes
from neurosim.network.step import Step
from neurosim.network.table_devices import copied, settle_table
from neurosim.parts.fields import Learned, Scratch, Total, Wire, field_of
from neurosim.parts.layers import MAIN_PARTS, Held, IdealWeights, Parts, Place

_NO_NOTES = np.empty((0, 3)), np.empty((0, 0), np.int64), np.empty((0, 3))


class Network:
    """Input units, weighted units, decision logic and a learning rule, at one precision.

    Printing it lists the layers with their formats.

    Parameters
    ----------
    blueprint : Blueprint
        The parts, with their starting values.
    precision : int, str, format, dict or None
        As the learners take it.
    expected, reached : mapping of str to Range, optional
        Where the stored signals are expected to go, and where overflows went in an earlier run.

    Attributes
    ----------
    parts : Parts
        The layers as they run, holding codes in fixed point.
    datapath : Datapath
        Their formats, counters and generators.
    extremes : ndarray of shape (2, features)
        The least and the greatest scaled value that it has seen in each column.
    observed : dict of str to Range
        What a float run has shown of the activations, errors and gains of hidden layers.
    stuck : dict of (str, str) to StuckBits
        For each table that has any, the faults that learning cannot heal.
    """

    def __init__(
        self,
        blueprint: Blueprint,
        precision: Precision,
        expected: Mapping[str, Range] | None = None,
        reached: Mapping[str, Range] | None = None,
    ) -> None:
        self.blueprint = blueprint
        self.datapath = blueprint.datapath(precision, expected or {}, reached or {})
        self.extremes = no_extremes(blueprint.parts.inputs.width)
        self.observed = {n: expected[n] for n in blueprint.observed if expected and n in expected}
        self.stuck: dict[Place, StuckBits] = {}
        self.table_devices = copied(
            {
                place: device
                for place, device in blueprint.table_devices.items()
                if blueprint.parts.field(*place).signal in self.formats
            }
        )
        loaded = {}
        for layer, name, role, value in blueprint.parts.fields():
            load = role.load if role.signal.name in self.formats else role.idle
            loaded[layer, name] = load(value, self.datapath)
        self.parts: Parts = blueprint.parts.replaced(loaded).copy(self.datapath.spec.padded)

    @property
    def formats(self) -> dict[str, Format]:
        """The format of every signal."""
        return self.datapath.formats

    def tables(self) -> list[Held]:
        """Return every learned table of weights in use, with its ``signal`` and its ``value``."""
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

    def copy(self) -> Network:
        """Return a network that learns, counts and draws on its own.

        Only a new network or a copy may run, as others need not have roomy arrays.
        """
        twin = object.__new__(Network)
        twin.__dict__ = vars(self).copy()
        twin.parts, twin.datapath = (
            self.parts.copy(self.datapath.spec.padded),
            self.datapath.copy(),
        )
        twin.extremes, twin.table_devices = self.extremes.copy(), copied(self.table_devices)
        return twin

    def values(self, part: str, field: str) -> np.ndarray:
        """Return a field of one of the parts as real values."""
        held = self.parts.field(part, field)
        form = self.formats.get(held.signal)
        return form.decode(held.value) if form else held.value.astype(float)

    def learned_ranges(self) -> dict[str, Range]:
        """Return the range of the values that each learned signal holds now."""
        ranges: dict[str, Range] = {}
        for _, _, role, codes in self.parts.fields(Learned):
            name = role.signal.name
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
        """Return a network that starts from the state of this one, rounded to `precision`."""
        blueprint = replace(
            self.blueprint, parts=self.real_parts(), table_devices=self.table_devices
        )
        ranges = blueprint.with_room(blueprint.stored)
        for name in blueprint.observed:  # With given points, no float run may have been made.
            form = self.formats[name]
            ranges[name] = self.observed.get(name) or (
                reach(form) if isinstance(form, Fixed) else ranges[name]
            )
        ranges |= {**(expected or {}), "input": range_of(self.extremes)}
        twin = Network(blueprint, precision, ranges)
        twin.extremes = self.extremes.copy()
        return twin

    @property
    def target_type(self) -> type[np.number]:
        """The type in which loops take targets."""
        return np.float64 if self.blueprint.target_range and not self.datapath.fixed else np.int64

    @property
    def output_format(self) -> Format:
        """The format of the units' outputs."""
        return self.formats[field_of(self.parts.units, "outputs").signal.name]

    def learn(self, feed: Feed, plan: PassPlan, log: Log, step: int, stop: int) -> int:
        """Take some steps of some passes, as many as need no help; return how far it got.

        A layer that grows is left with spare rows, for `trim` to take away.
        """
        stop = step + make_room(self, 1 if self.stuck or self.table_devices else stop - step)
        before = self._prime_devices()
        step = self._run(feed, plan, log, step, stop)
        self._settle_tables(before)
        self.impose_faults()
        return step

    def recall(self, samples: Samples, outputs: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Return each sample's winner and, if asked, every unit's output as a real value.

        This moves the counters, so a model that is to stay as it is calls it on a `copy`.
        """
        winners = np.empty(len(samples), np.int64)
        shape = len(samples), len(self.parts.units.outputs) if outputs else 0
        codes = np.empty(shape, self.datapath.dtype())
        plan = PassPlan(np.empty(0, self.target_type), rewinds=self.datapath.draws)
        for rows, feed in self.queries(samples, Feed.for_steps):
            order = np.arange(rows.stop - rows.start, dtype=np.int64)
            log = Log(order, winners[rows], codes[rows], *_NO_NOTES)
            self._run(feed, plan, log, 0, len(log.order))
        return winners, self.output_format.decode(codes) if outputs else codes

    def queries(
        self, samples: Samples, feed: Callable[..., Feed] = Feed.of
    ) -> Iterator[tuple[slice, Feed]]:
        """Yield blocks of rows to answer, with the generators marked to rewind."""
        if self.datapath.draws:
            signals = self.datapath.signals
            signals["rewound_state"] = signals["state"]
        for rows, block in samples.blocks(MOST_OPERATIONS // (self.weight_count + 1)):
            yield rows, feed(block, self.datapath, self.extremes)

    def start_pass(self, rows: int) -> None:
        """Tell a rule that sums over batches after how many rows the pass ends."""
        start_pass(self.parts.rule, rows)

    def answers(self, winners: Any) -> Any:
        """Return the target that each winner stands for: its label if it has a class, or itself."""
        labels = None if self.blueprint.classes is None else self.parts.labels
        return winners if labels is None or not len(labels) else labels[winners]

    def impose_faults(self) -> None:
        """Force the stuck bits of the weights, if there are any."""
        for place, stuck in self.stuck.items():
            table = self.parts.field(*place)
            stuck.impose(table, self.parts.part(table.part), self.formats[table.signal])

    def _prime_devices(self) -> dict[Place, np.ndarray]:
        """Prime the layers' devices, and return a copy of each table that has one of its own."""
        parts = self.parts
        parts.device.prime(parts.units)
        for device, layer in zip(parts.hidden_devices, parts.hidden, strict=False):
            device.prime(layer)
        return {place: parts.field(*place).value.copy() for place in self.table_devices}

    def _settle_tables(self, before: Mapping[Place, np.ndarray]) -> None:
        for place, device in self.table_devices.items():
            settle_table(device, self.parts.field(*place), before[place], self.datapath)

    def _run(self, feed: Feed, plan: PassPlan, log: Log, step: int, stop: int) -> int:
        given = feed, plan, log, self.datapath.memory, step, stop
        return int(call_compiled(run, self.datapath, self.parts, *given))

    def step(self, x: ArrayLike, label: Any = None, *, rate: float | None = None) -> Step:
        """Pass one sample through the layers with every signal visible. The model is unchanged.

        Parameters
        ----------
        x : array_like of shape (features,)
            Raw readings.
        label : optional
            Its class or its real target. With it, or for a clusterer, the update is shown too.
        rate : float, optional
            The learning rate; by default the model's ``learning_rate``.

        Returns
        -------
        Step
            Every signal's values, the winner and the updated units.
        """
        row, width = np.ma.filled(np.ma.asarray(x, np.float64), np.nan), self.parts.inputs.width
        if row.shape not in ((width,), (1, width)):
            raise ValueError(f"step takes one sample of {width} features, not shape {row.shape}")
        scaled = Samples(row.reshape(1, width), self.blueprint.scaler)[0]
        classes, twin = self.blueprint.classes, self.copy()
        target: Any = 0
        if self.blueprint.target_range:
            if not (label is None or (isinstance(label, Real) and np.isfinite(float(label)))):
                raise ValueError(f"the target must be a finite number, not {label!r}")
            target = label
        if classes is not None:
            if label is not None and label not in classes.tolist():
                raise ValueError(f"unknown label {label!r}: the classes are {classes.tolist()}")
            target = None if label is None else classes.tolist().index(label)
        if rate and target is not None and "rate" in self.formats:
            check_rate(self, rate)
        return twin.advance(scaled, target, rate)

    def advance(self, scaled: np.ndarray, target: Any, rate: float | None = None) -> Step:
        """Take a visible step with a scaled row, and keep what it learns; None only recalls."""
        rate = self.blueprint.learning_rate if rate is None else rate
        make_room(self, 1)
        before = self._prime_devices()
        step = Step(
            self.parts, self.datapath, scaled, target, rate, bool(self.blueprint.target_range)
        )
        if target is not None:
            self._settle_tables(before)
        self.impose_faults()
        trim(self)
        return step

    def layers(self) -> list[tuple[str, dict[str, Format]]]:
        """Return each layer's description, and the formats of the signals that it brings in."""
        described, parts, idle = [], self.real_parts(), idle_signals(self.formats)
        shown = [name for name in self.formats if name not in idle]
        for name, signals in signals_by_part(self.blueprint, shown).items():
            part, is_hidden = parts.part(name), name in parts.layer_names[:-1]
            is_further_device = not (is_hidden or name in MAIN_PARTS or signals)
            if isinstance(part, IdealWeights) or is_further_device:
                continue
            text = type(part).__name__ if type(part).__str__ is object.__str__ else str(part)
            if name == "inputs" and self.blueprint.scaler.kind:
                text += f" (scaled by {self.blueprint.scaler.kind})"
            if is_hidden:
                text = f"{name}: {text}" if part.learns else f"{name}: {text} (frozen)"
            described.append((text, {signal: self.formats[signal] for signal in signals}))
        return described

    def _repr_html_(self) -> str:
        rows = [
            (text, name, str(formats.get(name, "")))
            for text, formats in self.layers()
            for name in formats or [""]
        ]
        table = pd.DataFrame(rows, columns=["layer", "signal", "format"])
        return str(table.set_index(["layer", "signal"]).to_html())

    def __repr__(self) -> str:
        lines, layers = [], self.layers()
        width = max(12, *(len(name) for _, formats in layers for name in formats))
        for position, (text, formats) in enumerate(layers):
            lines.append(f"{'-> ' if position else '   '}{text}")
            lines += [f"     {name:<{width}} {form}" for name, form in formats.items()]
        return "\n".join(lines)
