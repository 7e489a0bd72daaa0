"""One sample's way through a network, with every signal visible."""

from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from neurosim.datapath.casting import errors_of
from neurosim.datapath.datapath import Datapath
from neurosim.datapath.interpreter import Cast, LayerProbe, Probe, casts_for, each_cast
from neurosim.datapath.ownership import Ownership
from neurosim.network.feed import cast_input
from neurosim.network.layer_steps import backward, forward, settle_hidden
from neurosim.network.loop import cast_rate, cast_target
from neurosim.parts.fields import RECALL
from neurosim.parts.layers import MAIN_PARTS, Parts


class Step:
    """What `Network.step` saw. ``step["product"]`` gives a signal's real values.

    A signal has a row for each unit that used it, and a column for each cast: a sum shows its
    value after every addition. A single row or column is given as a one-dimensional array.

    Attributes
    ----------
    forward, learning : dict of str to ndarray
        The real values of the signals up to the decision, and of those in the update.
    winner : int
        The winning unit; for a lone threshold unit, 1 if it fired and 0 if not.
    updated : list of int
        The units whose weights the rule wrote, in the order of the rows of `learning`.
    sample, rate, target, output
        The input, the learning rate, and a regressor's target and answer, as codes.
    seen : ndarray
        What the input layer hands to the units, as codes.
    casts : (list of Cast, list of Cast)
        Every cast up to the decision, and in the update, each with the units that it belongs to.
    calls : (list of Call, list of Call)
        The same by equation, with a layer's units together.
    counts : Counter of Equation
        How often each was called.
    errors : dict of str to ndarray
        What rounding added to each signal's values, in steps of its format.
    """

    def __init__(
        self,
        parts: Parts,
        datapath: Datapath,
        scaled: np.ndarray,
        target: Any,
        rate: Any,
        is_real: bool,
    ) -> None:
        self._formats, self._dtype = datapath.formats, datapath.dtype()
        weights = parts.units.weights
        of_last_layer = [held for held in parts.fields() if held.part in MAIN_PARTS]
        per_unit = [h.value for h in of_last_layer if h.kind.per_unit and h.value is not weights]
        probe = Probe(datapath, [weights, *per_unit])
        paths = [LayerProbe(probe, parts.scope_of(name)) for name in parts.layer_names]
        ownership = probe.ownership
        self.sample = np.empty(len(scaled), datapath.dtype("input", rows=True))
        cast_input(probe, self.sample, scaled)
        presented = parts.inputs.present(paths[0], self.sample)
        self.seen = presented.copy()
        ownership.settle()  # What a step is given belongs to no unit, even if only one uses it.
        parts = _watched(parts, ownership)
        x = forward(parts.hidden, paths, presented)
        parts.units.respond(paths[-1], x)
        its_class = RECALL if target is None else 0 if is_real else target
        decided = parts.decision.decide(paths[-1], parts.units, its_class)
        self.output = parts.units.outputs[0].item() if is_real else None
        self.winner = int(decided)
        decided_at, self.rate = len(probe.calls), None
        self.target = target
        if target is not None:
            ownership.settle()
            self.target = target = cast_target(probe, target) if is_real else target
            self.rate = None if rate is None else cast_rate(probe, rate)
            ownership.settle()
            updated = parts.rule.learn(paths[-1], parts.units, x, self.winner, target, self.rate)
            if updated:
                backward(parts.hidden, paths, presented, parts.rule, self.rate)
            parts.device.settle(paths[-1], parts.units, updated)
            settle_hidden(parts.hidden_devices, paths, parts.hidden, updated)
        ownership.settle()
        self.calls = probe.calls[:decided_at], probe.calls[decided_at:]
        self.updated, self.counts = ownership.written, probe.counts
        self._roundings = probe.roundings

    @cached_property
    def casts(self) -> tuple[list[Cast], list[Cast]]:
        """Every cast up to the decision, and in the update."""
        forward, learning = (each_cast(calls, self._dtype) for calls in self.calls)
        return forward, learning

    def casts_for(self, unit: int) -> tuple[list[Cast], list[Cast]]:
        """Return one unit's share of `casts`, with those that belong to the step as a whole."""
        forward, learning = (casts_for(unit, calls, self._dtype) for calls in self.calls)
        return forward, learning

    @cached_property
    def errors(self) -> dict[str, np.ndarray]:
        """What rounding added to each signal's values, in steps of its format."""
        errors = errors_of(self._roundings, self._formats)
        return {name: np.concatenate(steps) for name, steps in errors.items()}

    @cached_property
    def forward(self) -> dict[str, np.ndarray]:
        """The real values of the signals up to the decision."""
        return self._decoded(self._codes[0])

    @cached_property
    def learning(self) -> dict[str, np.ndarray]:
        """The real values of the signals in the update."""
        return self._decoded(self._codes[1])

    @cached_property
    def _codes(self) -> list[dict[str, np.ndarray]]:
        return [_by_signal(casts) for casts in self.casts]

    def _decoded(self, codes: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {name: self._formats[name].decode(values) for name, values in codes.items()}

    def __getitem__(self, signal: str) -> np.ndarray:
        return (self.learning | self.forward)[signal]

    def codes(self, signal: str) -> np.ndarray:
        """Return what ``step[signal]`` does, as the stored codes."""
        return (self._codes[1] | self._codes[0])[signal]

    def __repr__(self) -> str:
        lines = [*self._lines(self.forward), f"{'winner':<32}{self.winner}"]
        if self.learning:
            lines += [f"{'updated units':<32}{self.updated}", *self._lines(self.learning)]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        rows = [
            (
                phase,
                name,
                str(self._formats[name]),
                np.array2string(values, 10**6, 6, True, threshold=24),
            )
            for phase, signals in (("forward", self.forward), ("learning", self.learning))
            for name, values in signals.items()
        ]
        table = pd.DataFrame(rows, columns=["", "signal", "format", "values"])
        shown = table.set_index(["", "signal"]).to_html(formatters={"values": str})
        return f"{shown}<p>Winner: {self.winner}. Updated units: {self.updated}.</p>"

    def _lines(self, signals: dict[str, np.ndarray]) -> list[str]:
        lines = []
        for name, values in signals.items():
            head = f"{name:<12} {self._formats[name]!s:<18} "
            lines.append(head + np.array2string(values, 100, 6, True, prefix=head, threshold=60))
        return lines


def _watched(parts: Parts, ownership: Ownership) -> Parts:
    """Return the same parts, with the single values of their signals followed."""
    views = {
        (layer, name): ownership.watch(value)
        for layer, name, _, value in parts.fields()
        if isinstance(value, np.ndarray) and value.ndim == 1
    }
    return parts.replaced(views)


def _by_signal(casts: list[Cast]) -> dict[str, np.ndarray]:
    """Lay out each signal's casts: a row for each call of an equation, equations side by side."""
    calls: dict[str, dict[object, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))
    for term, codes, _ in casts:
        calls[term.signal][term].append(np.ravel(codes))
    signals = {}
    for name, by_term in calls.items():
        tables = [np.array(rows) for rows in by_term.values()]
        if len({len(table) for table in tables}) > 1:
            tables = [table.reshape(1, -1) for table in tables]
        table = np.hstack(tables)
        signals[name] = table.ravel() if 1 in table.shape else table
    return signals
