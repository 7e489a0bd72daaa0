"""`Step`, which runs one sample through a network in Python and records every signal."""

from collections import defaultdict
from functools import cached_property
from typing import cast

import numpy as np

from neurosim.datapath.casting import errors_of
from neurosim.datapath.datapath import Datapath
from neurosim.datapath.interpreter import Call, Cast, LayerProbe, Probe, casts_for, each_cast
from neurosim.datapath.ownership import Division, Owner, Ownership
from neurosim.formats.names import LAST, layer_of
from neurosim.network.blueprint import Blueprint
from neurosim.network.feed import cast_input, cast_target
from neurosim.network.layer_steps import backward, forward, settle_hidden
from neurosim.network.loop import cast_rate
from neurosim.network.printing import step_as_html, step_as_text
from neurosim.parts.fields import RECALL, Number, Wire
from neurosim.parts.layers import Parts
from neurosim.parts.protocols import Growing


class Step:
    """The record of one sample's way through a network, as `Network.step` returns it.

    Print it to see every signal. ``step["product"]`` gives one signal's real values, and
    ``step.codes("product")`` gives its codes.

    A signal has a row for each unit that used it, and a column for each value that was cast. So a
    running sum shows its value after every addition. A single row or column is given as an array of
    one dimension.

    The signals of a hidden layer have names such as ``hidden1.gain``. Its ``share`` and ``error``
    have a row for each unit of the next layer that passes an error back, and a column for each of
    the hidden layer's own units.

    Attributes
    ----------
    forward : dict of str to ndarray
        The real values of each signal up to the decision.
    learning : dict of str to ndarray
        The real values of each signal in the update.
    formats : dict of str to Format
        The format of each signal.
    winner : int
        The winning unit. For a single threshold unit, it is 1 if the unit fired and 0 if not.
    outcome : str
        What the winner means, in words.
    updated : list of int
        The units of the last layer whose weights were written, in the order of the rows of
        `learning`.
    updated_in : dict of str to list of int
        The updated units of every layer, by names such as ``"hidden1"`` and ``"last"``.
    sample, seen : ndarray
        The codes of the sample, and of what the input units hand to the first layer.
    activations : dict of str to ndarray
        The codes that each hidden layer hands to the next.
    rate, target, output : number or None
        The codes of the learning rate, and of a regressor's target and answer. A classifier's
        `target` is a position in ``classes_``.
    errors : dict of str to ndarray
        The rounding error of each value of each signal, in steps of its format.
    casts : (list of Cast, list of Cast)
        Every cast up to the decision, and every cast in the update, with the units that it belongs
        to.
    calls : (list of Call, list of Call)
        The same casts, grouped by the call of an equation that made them.
    counts, decision_counts : Counter of Equation
        How often each equation was called in the whole step, and by the decision logic alone.
    """

    def __init__(
        self,
        parts: Parts,
        datapath: Datapath,
        blueprint: Blueprint,
        scaled: np.ndarray,
        target: Number | None,
        rate: float | None,
    ) -> None:
        self.formats, self._dtype = datapath.formats, datapath.dtype()
        is_regressor = bool(blueprint.target_range)

        # A probe stands in for each layer's path. It runs the equations, and records their casts.
        hidden = parts.layer_names[:-1]
        probe = Probe(datapath, _arrays_by_unit(parts, ""))
        probes = {name: probe.for_layer(name, _arrays_by_unit(parts, name)) for name in hidden}
        probes[""] = probe
        scopes = map(parts.scope_of, parts.layer_names)
        paths = [LayerProbe(probes[scope.layer], scope) for scope in scopes]
        ownerships = {layer: own.ownership for layer, own in probes.items()}

        def settle_owners() -> None:
            """Fix which units own the casts so far, so that no later use can claim them."""
            for ownership in ownerships.values():
                ownership.settle()

        # Take in the sample. It belongs to no unit, even if only one unit uses it.
        self.sample = np.empty(len(scaled), datapath.dtype("input", rows=True))
        cast_input(probe, self.sample, scaled)
        presented = parts.inputs.present(paths[0], self.sample)
        self.seen = presented.copy()
        settle_owners()

        # Answer.
        parts = _watched(parts, ownerships)
        x = forward(parts.hidden, paths, presented)
        self.activations = {name: np.array(parts.part(name).outputs) for name in hidden}
        parts.units.respond(paths[-1], x)
        before_decision = probe.counts.copy()
        its_class = _class_to_decide_with(target, is_regressor)
        self.winner = int(parts.decision.decide(paths[-1], parts.units, its_class))
        self.decision_counts = probe.counts - before_decision
        self.output = parts.units.outputs[0].item() if is_regressor else None
        self.outcome = _outcome(parts, self.winner, blueprint.classes)
        decided_at = len(probe.calls)

        # Learn.
        self.target: Number = target
        self.rate: Number = None
        if target is not None:
            settle_owners()
            if is_regressor:
                codes = np.empty(1, datapath.dtype("target", rows=True))
                cast_target(probe, codes, np.array([target], np.float64))
                self.target = target = codes.item()
            if rate is not None:
                self.rate = cast_rate(probe, rate)
            settle_owners()
            updated = parts.rule.learn(paths[-1], parts.units, x, self.winner, target, self.rate)
            if updated:
                backward(parts.hidden, paths, presented, parts.rule, self.rate)
            parts.device.settle(paths[-1], parts.units, updated)
            settle_hidden(parts.hidden_devices, paths, parts.hidden, updated)
        settle_owners()

        # Keep the records.
        calls = list(map(_by_unit, probe.calls)) if hidden else probe.calls
        self.calls = calls[:decided_at], calls[decided_at:]
        self.counts, self.roundings = probe.counts, probe.roundings
        self.updated_in = {layer or LAST: own.written for layer, own in ownerships.items()}
        self.updated = self.updated_in[LAST]
        self._hidden_sizes = {name: len(parts.part(name).weights) for name in hidden}

    @cached_property
    def casts(self) -> tuple[list[Cast], list[Cast]]:
        """Every cast up to the decision, and in the update."""
        forward, learning = (each_cast(calls, self._dtype) for calls in self.calls)
        return forward, learning

    def casts_for(self, unit: int, layer: str = LAST) -> tuple[list[Cast], list[Cast]]:
        """Return the `casts` that belong to one unit, together with those that belong to none.

        The unit is in the last layer, or in a hidden `layer` such as ``"hidden1"``.
        """
        if layer not in self.updated_in:
            raise ValueError(
                f"unknown layer {layer!r}: the layers are {', '.join(self.updated_in)}"
            )
        if layer != LAST and not 0 <= unit < self._hidden_sizes[layer]:
            last_unit = self._hidden_sizes[layer] - 1
            raise ValueError(f"{layer} has the units 0 to {last_unit}, and not {unit}")
        hidden = "" if layer == LAST else layer
        forward, learning = (casts_for(unit, calls, self._dtype, hidden) for calls in self.calls)
        return forward, learning

    @cached_property
    def errors(self) -> dict[str, np.ndarray]:
        """The rounding error of each value of each signal, in steps of its format."""
        errors = errors_of(self.roundings, self.formats)
        return {name: np.concatenate(steps) for name, steps in errors.items()}

    @cached_property
    def forward(self) -> dict[str, np.ndarray]:
        """The real values of the signals up to the decision."""
        return self._decoded(self._forward_codes)

    @cached_property
    def learning(self) -> dict[str, np.ndarray]:
        """The real values of the signals in the update."""
        return self._decoded(self._learning_codes)

    @cached_property
    def _forward_codes(self) -> dict[str, np.ndarray]:
        forward, _ = self.casts
        return _by_signal(forward, skips_rows=bool(self._hidden_sizes))

    @cached_property
    def _learning_codes(self) -> dict[str, np.ndarray]:
        """The codes of the signals in the update, from the last layer back to the first."""
        _, learning = self.casts
        codes = _by_signal(learning, skips_rows=bool(self._hidden_sizes))
        layers = list(reversed(self.updated_in))
        backwards = sorted(codes, key=lambda name: layers.index(layer_of(name) or LAST))
        return {name: codes[name] for name in backwards}

    def _decoded(self, codes: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {name: self.formats[name].decode(values) for name, values in codes.items()}

    def __getitem__(self, signal: str) -> np.ndarray:
        return (self.learning | self.forward)[signal]

    def codes(self, signal: str) -> np.ndarray:
        """Return a signal's codes, in the shape in which ``step[signal]`` gives its real values."""
        return (self._learning_codes | self._forward_codes)[signal]

    def __repr__(self) -> str:
        return step_as_text(self)

    def _repr_html_(self) -> str:
        return step_as_html(self)


def _class_to_decide_with(target: Number | None, is_regressor: bool) -> int:
    """Return what the decision logic is told about the sample's class."""
    if target is None:
        return RECALL
    return 0 if is_regressor else target


def _outcome(parts: Parts, winner: int, classes: np.ndarray | None) -> str:
    """Say in words what the winner of a step means."""
    if parts.grows and winner >= cast(Growing, parts.units).used[0]:
        return f"No unit matches the sample, so the winner is {winner}, the number of a new unit."
    describe = getattr(parts.decision, "describe", None)
    text = describe(parts.units, winner) if describe else f"The winner is unit {winner}."
    if classes is None:
        return text
    labels = parts.labels
    answer = labels[winner] if labels is not None and 0 <= winner < len(labels) else winner
    if not 0 <= answer < len(classes):
        return text
    return f"{text} The answer is the class {classes.tolist()[answer]!r}."


def _layer_of_part(parts: Parts, part: str) -> str:
    """Return the hidden layer to which a part belongs, or an empty name for the last layer."""
    return parts.scope_of(part).layer


def _arrays_by_unit(parts: Parts, layer: str) -> list[np.ndarray]:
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
    """Return parts whose arrays note which unit each value that is read from them belongs to."""
    views = {
        held.place: ownerships[_layer_of_part(parts, held.part)].watch(held.value)
        for held in parts.fields()
        if isinstance(held.value, np.ndarray) and held.value.ndim == 1
    }
    return parts.replaced(views)


def _by_unit(call: Call) -> Call:
    """Correct the owner of a call, in a network with hidden layers.

    A call on a row with a value for each unit of a layer is split among those units. A single value
    that several units share belongs to none of them.
    """
    units, split = call.owner.units, call.owner.division
    if split is Division.ROW and not call.entries and all(term.row for term in call.casts):
        return call._replace(owner=Owner(units, Division.LAYER), entries=len(units))
    if split is Division.NONE and len(units) > 1:
        return call._replace(owner=Owner())
    return call


def _by_signal(casts: list[Cast], skips_rows: bool) -> dict[str, np.ndarray]:
    """Arrange each signal's codes in a table, with a row for each call of an equation.

    If several equations cast to one signal, their columns stand side by side. Back-propagation
    `skips_rows` whose update is zero, so zeros are filled in for those rows.
    """
    calls: dict[str, dict[object, list[Cast]]] = defaultdict(lambda: defaultdict(list))
    for each in casts:
        calls[each.term.signal][each.term].append(each)
    signals = {}
    for name, by_term in calls.items():
        groups = list(by_term.values())
        tables = [np.array([np.ravel(each.codes) for each in group]) for group in groups]
        if len({len(table) for table in tables}) > 1:
            if skips_rows and all(len(each.units) == 1 for group in groups for each in group):
                tables = _aligned(tables, [[each.units[0] for each in own] for own in groups])
            else:
                tables = [table.reshape(1, -1) for table in tables]
        table = np.hstack(tables)
        signals[name] = table.ravel() if 1 in table.shape else table
    return signals


def _aligned(tables: list[np.ndarray], units: list[list[int]]) -> list[np.ndarray]:
    """Fill some tables up with zeros to a row for every unit, given the `units` of their rows."""
    count = max(map(max, units)) + 1
    whole = [np.zeros((count, table.shape[1]), table.dtype) for table in tables]
    for filled, table, own in zip(whole, tables, units, strict=True):
        filled[own] = table
    return whole
