"""The fields of a network's parts, as the arrays, variables and constants of a program."""

import functools
from typing import Any, cast

import numpy as np

from neurosim.equations.span import Span
from neurosim.formats.fixed import Fixed
from neurosim.hardware.program.bounds import Bounds
from neurosim.hardware.program.statements import Named, Storage
from neurosim.hardware.program.values import Value, constant
from neurosim.network.network import Network
from neurosim.parts.fields import (
    Field,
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

_SIZES_OF_SETTINGS = {("inputs", "width"): "FEATURES", ("units", "limit"): "UNITS"}


class UnsupportedError(Exception):
    """A method does something that hardware cannot. The catcher adds the file and the line."""


class Memories:
    """Makes the storage for each field of a part, when the program first uses that field.

    Attributes
    ----------
    formats : dict of str to Fixed
        The format of each signal.
    made : dict of tuple to Storage
        Every storage so far, under its ``origin``.
    written : set of Storage
        The fields into which methods store, whether directly or through a parameter.
    sizes : dict of str to Value
        The named sizes: ``FEATURES``, the last layer's ``UNITS`` and ``INPUTS``, and those of the
        hidden layers, such as ``HIDDEN1_UNITS``.
    frozen : tuple of str
        The hidden layers that learning does not reach. Their weights and biases are constants.
    """

    def __init__(self, network: Network, bounds: Bounds) -> None:
        self.network, self.bounds = network, bounds
        self.formats = cast(dict[str, Fixed], network.formats)
        self.made: dict[tuple[str, ...], Storage] = {}
        self.written: set[Storage] = set()
        parts = network.parts
        lengths = {"FEATURES": parts.inputs.width}
        for name, layer in zip(parts.layer_names, parts.layers, strict=True):
            lengths |= zip(self._size_names(name), layer.weights.shape, strict=True)
        self.sizes = {name: constant(length, Named(name)) for name, length in lengths.items()}
        # Errors go no further back than the last layer that does not learn.
        stops = [depth for depth, layer in enumerate(parts.hidden, 1) if not layer.learns]
        self.frozen = parts.layer_names[: max(stops, default=0)]
        self._tables = {table.place for table in network.tables()}

    @property
    def output_span(self) -> Span:
        """The range of the codes of the last layer's outputs."""
        return Span.of(cast(Fixed, self.network.output_format))

    def field(self, part: str, name: str) -> Any:
        """Return a part's field.

        An array becomes a `Storage`, and a whole number a constant `Value`. Any other setting is
        returned as it is.
        """
        field = self.network.parts.field(part, name)
        kind, held = field.kind, field.value
        if isinstance(kind, Role) and kind.signal.name not in self.formats:
            return None  # No equation in use has its signal.
        if isinstance(kind, Level):  # A threshold far beyond its signal would only widen the word.
            reach = min(2 * self._span(kind.signal.name).magnitude + 1, 2**62)
            held = np.clip(held, -reach, reach) if np.ndim(held) else max(-reach, min(held, reach))
        if isinstance(held, np.ndarray):
            if (part, name) not in self.made:
                self.made[part, name] = self._array((part, name), kind, held)
            return self.made[part, name]
        if not isinstance(held, int | np.integer | np.bool_):
            return held
        if not isinstance(kind, Role):
            return self._size(_SIZES_OF_SETTINGS.get((part, name), ""), int(held))
        what = "a threshold for" if isinstance(kind, Level) else "a constant in the format of"
        return constant(int(held), Named(self._name(part, name), f"{what} {kind.signal.name}"))

    def generator(self, signal: str) -> Storage:
        """Return the state of the random number generator that rounds a signal."""
        state = np.array(self.network.datapath.signal(signal)["state"])
        made = Storage(f"{signal}_generator", 0, 2**32 - 1, life=Life.STATE, start=state)
        made.origin = "generator", signal
        made.comment = f"the random state for the stochastic rounding of {signal}"
        return self.made.setdefault(made.origin, made)

    def table(self, name: str, entries: np.ndarray, comment: str = "") -> Storage:
        """Return a constant table that belongs to no part, such as one of logarithms."""
        low, high, shape = (
            int(entries.min()),
            int(entries.max()),
            tuple(map(constant, entries.shape)),
        )
        made = Storage(
            name, low, high, shape=shape, life=Life.CONSTANT, start=entries, comment=comment
        )
        return self.made.setdefault(("table", name), made)

    def stored(self, memory: Storage, value: Value, turns: int) -> None:
        """Note a store into a field. If the field declares no range, widen it for the value."""
        self.written.add(memory)
        if memory.origin in self._undeclared:
            self.bounds.take(memory.origin, value, turns)

    @functools.cached_property
    def _undeclared(self) -> set[tuple[str, ...]]:
        """The origins of the fields whose annotations give no range."""
        fields = self.network.parts.all_fields()
        return {each.place for each in fields if self._declared_range(each.part, each.kind) is None}

    def _span(self, signal: str) -> Span:
        """Return the range of a signal's codes."""
        return Span.of(self.formats[signal])

    def _declared_range(self, part: str, kind: Field) -> tuple[int, int] | None:
        """Return the range that a field's annotation gives, or None if it gives none."""
        if isinstance(kind, Role):
            spans = [self._span(signal) for signal in kind.held if signal in self.formats]
            return min((s.low for s in spans), default=0), max((s.high for s in spans), default=0)
        if isinstance(kind, Labels):
            classes = self.network.blueprint.classes
            return 0, 0 if classes is None else len(classes) - 1
        if isinstance(kind, UnitsInUse):
            return 0, self.sizes["UNITS"].high
        if isinstance(kind, RowsLeft):  # Hardware has no epochs, whose rows it could count.
            return 0, 0
        if not isinstance(kind, Plain) or kind.most is None:
            return None
        return 0, kind.most(self.network.parts.part(part)) if callable(kind.most) else kind.most

    def _array(self, origin: tuple[str, str], kind: Field, held: np.ndarray) -> Storage:
        """Make the storage for a field that is an array."""
        part, name = origin
        if held.dtype.kind not in "iub" or held.ndim > 2 or not held.size:
            raise UnsupportedError(f"{name} is not a row or a table of codes or whole numbers")
        start = held.astype(np.int64)
        if kind.life is Life.SCRATCH or isinstance(kind, RowsLeft):
            start = np.zeros_like(start)
        low, high = self._range(origin, kind, start, held.dtype)
        made = Storage(self._name(*origin), low, high, life=kind.life, start=start, origin=origin)
        made.holds_weights = origin in self._tables
        if part in self.frozen and isinstance(kind, Learned) and not isinstance(kind, Statistic):
            made.life = Life.CONSTANT
        if isinstance(kind, Role) and len(kind.held) == 1 and not isinstance(kind, Level):
            made.signal = kind.signal.name
            made.comment = str(self.formats[made.signal])
        elif isinstance(kind, Labels | UnitsInUse):
            made.comment = (
                "the class of each unit" if kind.per_unit else "how many units are in use"
            )
        if held.shape == (1,) and not (kind.per_unit or isinstance(kind, Role)):
            made.start = start.reshape(())  # A lone counter or flag needs no array.
        else:
            made.shape = self._shape(origin, kind, held.shape)
        return made

    def _range(
        self, origin: tuple[str, str], kind: Field, start: np.ndarray, dtype: np.dtype
    ) -> tuple[int, int]:
        """Return the range of an array: the declared one, or else that of all it comes to hold."""
        part, _ = origin
        low, high = int(start.min()), int(start.max())
        if isinstance(kind, Level):
            return low, high
        if declared := self._declared_range(part, kind):
            return declared
        low, high = self.bounds.take(origin, Value("start", (), low, high))
        if dtype.kind == "b":
            return low, high
        return max(low, np.iinfo(dtype).min), min(high, np.iinfo(dtype).max)

    def _shape(
        self, origin: tuple[str, str], kind: Field, lengths: tuple[int, ...]
    ) -> tuple[Value, ...]:
        """Return an array's shape, with named sizes where it runs over units or inputs."""
        part, name = origin
        sizes = [constant(length) for length in lengths]
        units, inputs = self._size_names(part)
        if kind.per_unit or name in ("weights", "outputs"):
            sizes[0] = self._size(units, lengths[0])
        if len(lengths) == 2 or part == "inputs":
            sizes[-1] = self._size(inputs, lengths[-1])
        return tuple(sizes)

    def _name(self, part: str, field: str) -> str:
        """Return a field's name in generated code, which for a hidden layer includes the layer."""
        return field if part in MAIN_PARTS else f"{part}_{field}"

    def _size_names(self, part: str) -> tuple[str, str]:
        """Return the names of the two sizes, units and inputs, of the layer of a part."""
        layer = self.network.parts.scope_of(part).layer
        prefix = f"{layer.upper()}_" if layer else ""
        return f"{prefix}UNITS", f"{prefix}INPUTS"

    def _size(self, name: str, length: int) -> Value:
        """Return the named size if it has this length, and otherwise a plain constant."""
        size = self.sizes.get(name)
        return size if size and size.high == length else constant(length)
