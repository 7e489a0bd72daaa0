"""One sample's way through a network, with every signal visible."""

from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from neurosim.datapath.casting import errors_of
from neurosim.datapath.datapath import Datapath
from neurosim.datapath.interpreter import Call, Cast, LayerProbe, Probe, casts_for, each_cast
from neurosim.datapath.ownership import Owner, Ownership, Split
from neurosim.formats.names import LAST, layer_of
from neurosim.network.feed import cast_input, cast_target
from neurosim.network.layer_steps import backward, forward, settle_hidden
from neurosim.network.listing import idle_signals
from neurosim.network.loop import cast_rate
from neurosim.parts.fields import RECALL, Wire
from neurosim.parts.layers import Parts

MOST_LISTED_UNITS = 16


class Step:
    """What `Network.step` saw. ``step["product"]`` gives a signal's real values.

    A signal has a row for each unit that used it, and a column for each cast: a sum shows its
    value after every addition. A single row or column is given as a one-dimensional array.
    A hidden layer's signals have names such as ``hidden1.gain``. Its ``share`` and ``error`` have a
    row for each unit of the next layer that sends any, and a column for each of its own units.

    Attributes
    ----------
    forward, learning : dict of str to ndarray
        The real values of the signals up to the decision, and of those in the update.
    winner : int
        The winning unit; for a lone threshold unit, 1 if it fired and 0 if not.
    updated : list of int
        The units whose weights the rule wrote, in the order of the rows of `learning`.
    updated_in : dict of str to list of int
        The same for every layer, by names such as ``"hidden1"`` and ``"last"``.
    sample, rate, target, output
        The input, the learning rate, and a regressor's target and answer, as codes.
    seen : ndarray
        What the input layer hands to the units, as codes.
    activations : dict of str to ndarray
        What each hidden layer hands to the next, as codes.
    casts : (list of Cast, list of Cast)
        Every cast up to the decision, and in the update, each with the units that it belongs to.
    calls : (list of Call, list of Call)
        The same by equation, with a layer's units together.
    counts, decision_counts : Counter of Equation
        How often each was called, in all and by the decision alone.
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
        probe = Probe(datapath, _memories(parts, ""))
        hidden = parts.layer_names[:-1]
        probes = {name: probe.for_layer(name, _memories(parts, name)) for name in hidden}
        probes[""] = probe
        scopes = map(parts.scope_of, parts.layer_names)
        paths = [LayerProbe(probes[scope.layer], scope) for scope in scopes]
        ownerships = {layer: own.ownership for layer, own in probes.items()}

        def settle() -> None:
            for ownership in ownerships.values():
                ownership.settle()

        self.sample = np.empty(len(scaled), datapath.dtype("input", rows=True))
        cast_input(probe, self.sample, scaled)
        presented = parts.inputs.present(paths[0], self.sample)
        self.seen = presented.copy()
        settle()  # What a step is given belongs to no unit, even if only one uses it.
        parts = _watched(parts, ownerships)
        x = forward(parts.hidden, paths, presented)
        self.activations = {name: np.array(parts.part(name).outputs) for name in hidden}
        parts.units.respond(paths[-1], x)
        its_class = RECALL if target is None else 0 if is_real else target
        before_decision = probe.counts.copy()
        decided = parts.decision.decide(paths[-1], parts.units, its_class)
        self.decision_counts = probe.counts - before_decision
        self.output = parts.units.outputs[0].item() if is_real else None
        self.winner = int(decided)
        decided_at, self.rate = len(probe.calls), None
        self.target = target
        if target is not None:
            settle()
            if is_real:
                codes = np.empty(1, datapath.dtype("target", rows=True))
                cast_target(probe, codes, np.array([target], np.float64))
                self.target = target = codes.item()
            self.rate = None if rate is None else cast_rate(probe, rate)
            settle()
            updated = parts.rule.learn(paths[-1], parts.units, x, self.winner, target, self.rate)
            if updated:
                backward(parts.hidden, paths, presented, parts.rule, self.rate)
            parts.device.settle(paths[-1], parts.units, updated)
            settle_hidden(parts.hidden_devices, paths, parts.hidden, updated)
        settle()
        calls = list(map(_by_unit, probe.calls)) if hidden else probe.calls
        self.calls = calls[:decided_at], calls[decided_at:]
        self.updated_in = {layer or LAST: own.written for layer, own in ownerships.items()}
        self.updated, self.counts = self.updated_in[LAST], probe.counts
        self._sizes = dict(
            zip(self.updated_in, (len(n.weights) for n in parts.layers), strict=True)
        )
        self._roundings = probe.roundings

    @cached_property
    def casts(self) -> tuple[list[Cast], list[Cast]]:
        """Every cast up to the decision, and in the update."""
        forward, learning = (each_cast(calls, self._dtype) for calls in self.calls)
        return forward, learning

    def casts_for(self, unit: int, layer: str = LAST) -> tuple[list[Cast], list[Cast]]:
        """Return one unit's share of `casts`, with those that belong to no single unit.

        The unit is one of the last layer, or of a hidden `layer` such as ``"hidden1"``.
        """
        if layer not in self.updated_in:
            raise ValueError(
                f"unknown layer {layer!r}: the layers are {', '.join(self.updated_in)}"
            )
        if layer != LAST and not 0 <= unit < self._sizes[layer]:
            raise ValueError(f"{layer} has the units 0 to {self._sizes[layer] - 1}, and not {unit}")
        hidden = "" if layer == LAST else layer
        forward, learning = (casts_for(unit, calls, self._dtype, hidden) for calls in self.calls)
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
        layers = list(self.updated_in)
        forward, learning = (_by_signal(casts, len(layers) > 1) for casts in self.casts)
        backwards = sorted(learning, key=lambda name: -layers.index(layer_of(name) or LAST))
        return [forward, {name: learning[name] for name in backwards}]

    def _decoded(self, codes: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {name: self._formats[name].decode(values) for name, values in codes.items()}

    def __getitem__(self, signal: str) -> np.ndarray:
        return (self.learning | self.forward)[signal]

    def codes(self, signal: str) -> np.ndarray:
        """Return what ``step[signal]`` does, as the stored codes."""
        return (self._codes[1] | self._codes[0])[signal]

    def __repr__(self) -> str:
        forward, learning = self._shown
        width = max(12, *map(len, forward | learning))

        def line(label: str, value: Any) -> str:
            return f"{label:<{width + 20}}{value}"

        def listed(signals: dict[str, np.ndarray]) -> list[str]:
            lines = []
            for name, values in signals.items():
                head = f"{name:<{width}} {self._formats[name]!s:<18} "
                text = np.array2string(values, 100, 6, True, prefix=head, threshold=60)
                lines.append(head + text)
            return lines

        lines, has_hidden = [], len(self.updated_in) > 1
        for layer, signals in self._by_layer(forward).items():
            if has_hidden and layer in self.updated_in:
                lines.append(f"-> {layer}")
            lines += listed(signals)
        lines.append(line("winner", self.winner))
        for layer, signals in self._by_layer(learning).items():
            if has_hidden:
                lines.append(f"<- {layer}")
            lines += [line("updated units", _brief(self.updated_in[layer])), *listed(signals)]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        rows = [
            (
                phase,
                layer,
                name,
                str(self._formats[name]),
                np.array2string(values, 10**6, 6, True, threshold=24),
            )
            for phase, shown in zip(("forward", "learning"), self._shown, strict=True)
            for layer, signals in self._by_layer(shown).items()
            for name, values in signals.items()
        ]
        table = pd.DataFrame(rows, columns=["", "layer", "signal", "format", "values"])
        updated = _brief(self.updated)
        if len(self.updated_in) > 1:
            table = table.set_index(["", "layer", "signal"])
            updated = ", ".join(f"{_brief(own)} in {n}" for n, own in self.updated_in.items())
        else:
            table = table.drop(columns="layer").set_index(["", "signal"])
        shown = table.to_html(formatters={"values": str})
        return f"{shown}<p>Winner: {self.winner}. Updated units: {updated}.</p>"

    @property
    def _shown(self) -> list[dict[str, np.ndarray]]:
        """The values of `forward` and of `learning`, without idle signals."""
        idle, phases = idle_signals(self._formats), (self.forward, self.learning)
        return [{name: phase[name] for name in phase if name not in idle} for phase in phases]

    def _by_layer(self, signals: dict[str, np.ndarray]) -> dict[str, dict[str, np.ndarray]]:
        """Return signals under their layers, and under the inputs what precedes a hidden one."""
        grouped: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
        layer = "inputs" if len(self.updated_in) > 1 and "input" in signals else LAST
        for name, values in signals.items():
            if layer != "inputs" or layer_of(name):
                layer = layer_of(name) or LAST
            grouped[layer][name] = values
        return grouped


def _brief(units: list[int]) -> str:
    if len(units) <= MOST_LISTED_UNITS:
        return str(units)
    return f"{units[:MOST_LISTED_UNITS]} and {len(units) - MOST_LISTED_UNITS:,} more"


def _layer_of_part(parts: Parts, part: str) -> str:
    return parts.scope_of(part).layer


def _memories(parts: Parts, layer: str) -> list[np.ndarray]:
    """Return a layer's arrays with a row or an entry for each unit, starting with its weights."""
    weights = parts.part(layer or "units").weights
    found = [weights]
    for held in parts.fields():
        if _layer_of_part(parts, held.part) != layer or held.value is weights:
            continue
        # Back-propagation keeps a layer's deltas and gains on wires, as the layer never grows.
        is_own_wire = isinstance(held.kind, Wire) and layer_of(held.signal) == layer
        runs_across = is_own_wire and np.shape(held.value) == (len(weights),)
        if held.kind.per_unit or (parts.hidden and runs_across):
            found.append(held.value)
    return found


def _watched(parts: Parts, ownerships: dict[str, Ownership]) -> Parts:
    """Return the same parts, with the single values of their signals followed."""
    views = {
        (part, name): ownerships[_layer_of_part(parts, part)].watch(value)
        for part, name, _, value in parts.fields()
        if isinstance(value, np.ndarray) and value.ndim == 1
    }
    return parts.replaced(views)


def _by_unit(call: Call) -> Call:
    """Hand out a row that runs across a layer to its units. What several share belongs to none."""
    units, split = call.owner.units, call.owner.split
    if split is Split.ROW and not call.entries and all(term.row for term in call.casts):
        return call._replace(owner=Owner(units, Split.LAYER), entries=len(units))
    return call._replace(owner=Owner()) if split is Split.NONE and len(units) > 1 else call


def _by_signal(casts: list[Cast], skips_rows: bool) -> dict[str, np.ndarray]:
    """Lay out each signal's casts: a row for each call of an equation, equations side by side.

    Where a network `skips_rows` whose update is zero, zeros stand for them beside other equations.
    """
    calls: dict[str, dict[object, list[Cast]]] = defaultdict(lambda: defaultdict(list))
    for cast in casts:
        calls[cast.term.signal][cast.term].append(cast)
    signals = {}
    for name, by_term in calls.items():
        groups = list(by_term.values())
        tables = [np.array([np.ravel(cast.codes) for cast in group]) for group in groups]
        if len({len(table) for table in tables}) > 1:
            if skips_rows and all(len(cast.units) == 1 for group in groups for cast in group):
                tables = _aligned(tables, [[cast.units[0] for cast in own] for own in groups])
            else:
                tables = [table.reshape(1, -1) for table in tables]
        table = np.hstack(tables)
        signals[name] = table.ravel() if 1 in table.shape else table
    return signals


def _aligned(tables: list[np.ndarray], units: list[list[int]]) -> list[np.ndarray]:
    """Return tables with a row for every unit, given the units of the rows that each has."""
    count = max(map(max, units)) + 1
    whole = [np.zeros((count, table.shape[1]), table.dtype) for table in tables]
    for filled, table, own in zip(whole, tables, units, strict=True):
        filled[own] = table
    return whole
