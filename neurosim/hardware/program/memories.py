"""The fields of a network's parts as memories, registers and constants."""

import functools
from typing import Any

import numpy as np

from neurosim.equations.span import Span
from neurosim.hardware.program.bounds import Bounds
from neurosim.hardware.program.statements import Named, Storage
from neurosim.hardware.program.values import Value, constant
from neurosim.network.network import Network
from neurosim.parts.fields import (
    Labels,
    Learned,
    Level,
    Life,
    Plain,
    Role,
    RowsLeft,
    Statistic,
    UnitsInUse,
)
from neurosim.parts.layers import MAIN_PARTS


class UnsupportedError(Exception):
    """A method does what hardware cannot. Whoever catches this adds the file and the line."""


class Memories:
    """Makes the storage of each field that a program asks for.

    Attributes
    ----------
    made : dict of tuple to Storage
        By origin.
    written : set of Storage
        Those that methods store into, also by way of a parameter.
    sizes : dict of str to Value
        ``FEATURES``, the last layer's ``UNITS`` and ``INPUTS``, and for each hidden layer such as
        ``HIDDEN1_UNITS`` and ``HIDDEN1_INPUTS``.
    frozen : tuple of str
        The hidden layers that learning does not reach. Their weights and biases are constants.
    """

    def __init__(self, network: Network, bounds: Bounds) -> None:
        self.network, self.bounds = network, bounds
        self.made: dict[tuple[str, ...], Storage] = {}
        self.written: set[Storage] = set()
        parts = network.parts
        lengths = {"FEATURES": parts.inputs.width}
        for name, layer in zip(parts.layer_names, parts.layers, strict=True):
            lengths |= zip(self._size_names(name), layer.weights.shape, strict=True)
        self.sizes = {name: constant(length, Named(name)) for name, length in lengths.items()}
        stops = [depth for depth, layer in enumerate(parts.hidden, 1) if not layer.learns]
        self.frozen = parts.layer_names[: max(stops, default=0)]
        self._tables = {table.place for table in network.tables()}

    def field(self, layer: str, name: str) -> Any:
        """Return a field as a `Storage`, a constant `Value`, or any other setting as it is."""
        _, _, kind, held = self.network.parts.field(layer, name)
        if isinstance(kind, Role) and kind.signal.name not in self.network.formats:
            return None  # No equation in use has its signal.
        if isinstance(kind, Level):  # Further out, a level would only need a wider word.
            reach = min(2 * self._span(kind.signal.name).magnitude + 1, 2**62)
            held = np.clip(held, -reach, reach) if np.ndim(held) else max(-reach, min(held, reach))
        if isinstance(held, np.ndarray):
            if (layer, name) not in self.made:
                self.made[layer, name] = self._array((layer, name), kind, held)
            return self.made[layer, name]
        if not isinstance(held, int | np.integer | np.bool_):
            return held
        if not isinstance(kind, Role):
            sizes = {("inputs", "width"): "FEATURES", ("units", "limit"): "UNITS"}
            return self._size(sizes.get((layer, name), ""), int(held))
        what = "a level of" if isinstance(kind, Level) else "for"
        return constant(int(held), Named(self._name(layer, name), f"{what} {kind.signal.name}"))

    def generator(self, signal: str) -> Storage:
        """Return the state of a signal's generator."""
        state = np.array(self.network.datapath.signal(signal)["state"])
        made = Storage(f"{signal}_generator", 0, 2**32 - 1, life=Life.STATE, start=state)
        made.origin, made.comment = ("generator", signal), "stochastic rounding"
        return self.made.setdefault(made.origin, made)

    def table(self, name: str, entries: np.ndarray) -> Storage:
        """Return a table that belongs to no part."""
        shape = tuple(map(constant, entries.shape))
        made = Storage(
            name, int(entries.min()), int(entries.max()), "", shape, Life.CONSTANT, entries
        )
        return self.made.setdefault(("table", name), made)

    def stored(self, memory: Storage, value: Value, turns: int) -> None:
        """Make room for what is written to plain numbers whose range is not declared."""
        self.written.add(memory)
        if memory.origin in self._open:
            self.bounds.take(memory.origin, value, turns)

    @functools.cached_property
    def _open(self) -> set[tuple[str, ...]]:
        fields = self.network.parts.all_fields()
        return {field[:2] for field in fields if self._declared(*field[:3]) is None}

    def _span(self, signal: str) -> Span:
        form: Any = self.network.formats[signal]
        return Span.of(form)

    def _declared(self, layer: str, name: str, kind: Any) -> tuple[int, int] | None:
        if isinstance(kind, Role):
            spans = [self._span(signal) for signal in kind.held if signal in self.network.formats]
            return min((s.low for s in spans), default=0), max((s.high for s in spans), default=0)
        if isinstance(kind, Labels):
            classes = self.network.blueprint.classes
            return 0, 0 if classes is None else len(classes) - 1
        if isinstance(kind, UnitsInUse | RowsLeft):
            return 0, self.sizes["UNITS"].high * isinstance(kind, UnitsInUse)
        if (most := kind.most if isinstance(kind, Plain) else None) is None:
            return None
        return 0, most(self.network.parts.part(layer)) if callable(most) else most

    def _array(self, origin: tuple[str, str], kind: Any, held: np.ndarray) -> Storage:
        layer, name = origin
        if held.dtype.kind not in "iub" or held.ndim > 2 or not held.size:
            raise UnsupportedError(f"{name} is no row or table of codes or whole numbers")
        start = held.astype(np.int64) * (
            kind.life is not Life.SCRATCH and not isinstance(kind, RowsLeft)
        )
        present = Value("start", (), int(start.min()), int(start.max()))
        if isinstance(kind, Level):
            low, high = present.low, present.high
        elif not (ends := self._declared(*origin, kind)):
            low, high = self.bounds.take(origin, present)
            if held.dtype.kind != "b":
                low, high = max(low, np.iinfo(held.dtype).min), min(high, np.iinfo(held.dtype).max)
        else:
            low, high = ends
        made = Storage(self._name(*origin), low, high, life=kind.life, start=start, origin=origin)
        made.holds_weights = origin in self._tables
        if layer in self.frozen and isinstance(kind, Learned) and not isinstance(kind, Statistic):
            made.life = Life.CONSTANT
        if isinstance(kind, Role) and len(kind.held) == 1 and not isinstance(kind, Level):
            made.signal, made.comment = (
                kind.signal.name,
                str(self.network.formats[kind.signal.name]),
            )
        elif isinstance(kind, Labels | UnitsInUse):
            made.comment = "the class of each unit" if kind.per_unit else "the units in use"
        if held.shape == (1,) and not (kind.per_unit or isinstance(kind, Role)):
            made.start = start.reshape(())  # A lone counter or flag is a register.
            return made
        sizes = [constant(length) for length in held.shape]
        units, inputs = self._size_names(layer)
        if kind.per_unit or name in ("weights", "outputs"):
            sizes[0] = self._size(units, held.shape[0])
        if held.ndim == 2 or layer == "inputs":
            sizes[-1] = self._size(inputs, held.shape[-1])
        made.shape = tuple(sizes)
        return made

    def _name(self, part: str, field: str) -> str:
        """Return what a field is called in hardware. That of a hidden layer says which."""
        return field if part in MAIN_PARTS else f"{part}_{field}"

    def _size_names(self, part: str) -> tuple[str, str]:
        """Return the names for the units and the inputs of the layer that a part goes with."""
        layer = self.network.parts.scope_of(part).layer
        prefix = f"{layer.upper()}_" if layer else ""
        return f"{prefix}UNITS", f"{prefix}INPUTS"

    def _size(self, name: str, length: int) -> Value:
        size = self.sizes.get(name)
        return size if size and size.high == length else constant(length)
