"""The signals of a run of steps, laid out by step, unit and index."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from neurosim.datapath.interpreter import Call
from neurosim.datapath.ownership import Split
from neurosim.formats.fixed import Fixed
from neurosim.formats.names import LAST, beside, layer_of, role_of
from neurosim.hardware.vectors.readmemh import Memory, narrowest
from neurosim.network.listing import idle_signals
from neurosim.network.network import Network
from neurosim.network.step import Step
from neurosim.parts.fields import Learned
from neurosim.parts.layers import MAIN_PARTS, Held, Parts, Place

IN_UPDATE = "lesson_"
"""What format version 1 puts before the name of a signal that the update computes again."""
MOST_WORDS = 100_000_000
BLOCK_WORDS, MOST_BLOCK_STEPS = 2**18, 256  # Steps are kept, and written, so many at a time.


class Entry(NamedTuple):
    """Some codes of a signal, from a cast or a `Table`, for a unit or a sequence of them.

    The units are those of the hidden `layer` of that name, or without a name those of the last.
    """

    name: str
    source: Any
    units: Any
    codes: Any
    layer: str = ""


class Table(NamedTuple):
    """A learned array, as the source of a signal."""

    signal: str
    place: Place


def in_update(signal: str) -> str:
    """Return the name of a signal's second file, for when the update computes it again."""
    return beside(signal, IN_UPDATE + role_of(signal))


def name_of(held: Held, parts: Parts) -> str:
    """Return a field's name, with that of its layer if that is a hidden one."""
    is_main = held.part in MAIN_PARTS
    return held.name if is_main else f"{parts.scope_of(held.part).layer}.{held.name}"


def names_for(signal: str) -> set[str]:
    """Return the names that choose a signal. As in ``precision=``, a role means every layer."""
    return {signal, role_of(signal), f"{layer_of(signal) or LAST}.{role_of(signal)}"}


class Track:
    """What one source gave, in blocks of `length` steps and in the narrowest integers.

    A layer may grow, so a block has room only for the units that were known by its end.
    """

    def __init__(self, form: Any, width: int, length: int) -> None:
        self.format, self.width, self.length, self.units = form, width, length, 0
        self.dtype = np.min_scalar_type(-form.max_code - 1) if form else np.dtype(np.int64)
        self.blocks: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def put(self, step: int, units: Any, codes: Any) -> None:
        """Note the codes of a unit, or of several; the latest for each count."""
        number, row = divmod(step, self.length)
        if number not in self.blocks or self.blocks[number][1].shape[1] < self.units:
            spare = self.units // 8 if number in self.blocks else 0
            self.blocks[number] = self.block(number, self.units + spare)
        held, known = self.blocks[number]
        held[row, units], known[row, units] = codes, True

    def block(self, number: int, units: int) -> tuple[np.ndarray, np.ndarray]:
        """Return a block's codes for so many units, and for which steps and units it has any."""
        shape = self.length, units
        block = np.zeros((*shape, self.width), self.dtype), np.zeros(shape, bool)
        for new, old in zip(block, self.blocks.get(number, ()), strict=False):
            new[:, : old.shape[1]] = old[:, :units]
        return block


class Trace:
    """The stimuli and the signals of some steps of a network.

    Parameters
    ----------
    network : Network
        The one that takes the steps.
    steps : int
        How many there will be.
    learns : bool
    wanted : set of str, or None for all
        The signals to keep.

    Attributes
    ----------
    taken : int
        How many steps it has.
    names : dict of str to None
        All the signals so far, wanted or not.
    """

    def __init__(self, network: Network, steps: int, learns: bool, wanted: set[str] | None) -> None:
        _check_size(steps)
        self.network, self.steps, self.learns, self.wanted = network, steps, learns, wanted
        self.taken, self.names = 0, dict.fromkeys(["winner"])
        fitting = BLOCK_WORDS // (network.weight_count + 1)
        self._length = max(min(fitting, MOST_BLOCK_STEPS, steps), 1)
        self._given: dict[str, Track] = {}
        self._tracks: dict[str, dict[Any, Track]] = {}
        self._idle, parts = idle_signals(network.formats), network.parts
        layers = [parts.scope_of(name).layer for name in parts.layer_names]
        # With hidden layers, a file has a place for each unit, even one that never learns.
        sizes = [len(layer.weights) if parts.hidden else 0 for layer in parts.layers]
        self._sizes = dict(zip(layers, sizes, strict=True))
        # For each stage of a step, the orders in which its signals have come.
        self._orders: list[dict[tuple[tuple[str, Any], ...], None]] = [{} for _ in layers]

    def add(self, step: Step) -> None:
        """Take in the step that the network has just taken."""
        stimuli: list[tuple[str, Any]] = [("input", step.sample), ("rate", step.rate)]
        stimuli += [("target", step.target)] * bool(self.network.blueprint.target_range)
        for name, codes in stimuli if self.learns else stimuli[:1]:
            if name not in self._given:
                self._given[name] = Track(self.network.formats[name], np.size(codes), self._length)
                self._given[name].units = 1
            self._given[name].put(self.taken, 0, codes)
        orders: list[dict[tuple[str, Any], None]] = [{} for _ in self._orders]
        backwards = list(self._sizes)[::-1]
        stage, is_decided = 0, False
        for name, source, units, codes, layer in _entries(step, self.network, self.learns):
            if getattr(source, "signal", None) in self._idle:
                continue
            if is_decided:  # The last layer's update comes first, and goes with the way forward.
                stage = backwards.index(layer_of(name))
            is_decided |= name == "winner"
            self.names[name] = None
            if self.wanted is None or self.wanted & names_for(name):
                orders[stage][name, source] = None
                least = 0 if units is None else self._sizes[layer]
                self._put(name, source, units or 0, codes, least)
        for seen, order in zip(self._orders, orders, strict=True):
            seen[tuple(order)] = None
        self.taken += 1

    def _put(self, name: str, source: Any, units: Any, codes: Any, least: int) -> None:
        if isinstance(units, int):
            count, rows = units + 1, 1
        elif isinstance(units, range):
            count, rows, units = units.stop, len(units), slice(units.start, units.stop)
        else:
            count, rows = max(units) + 1, len(units)
        if (track := self._tracks.setdefault(name, {}).get(source)) is None:
            form = None if source is None else self.network.formats[source.signal]
            track = self._tracks[name][source] = Track(form, np.size(codes) // rows, self._length)
        if (count := max(count, least)) > track.units:
            track.units = count
            shapes = (_shape(list(tracks.values())) for tracks in self._tracks.values())
            _check_size(self.steps * sum(height * width for height, width in shapes))
        track.put(self.taken, units, np.reshape(codes, (rows, -1)) if rows > 1 else codes)

    def given(self) -> dict[str, Memory]:
        """Return each step's input, learning rate and any real target."""
        shapes: dict[str, tuple[int, ...]] = dict.fromkeys(self._given, (self.steps,))
        shapes["input"] = self.steps, self._given["input"].width
        return {n: Memory(shapes[n], t.format, self._blocks([t])) for n, t in self._given.items()}

    def expected(self) -> dict[str, Memory]:
        """Return the signals, with their sources side by side, masked where a step has none."""
        ordered: dict[str, dict[Any, Track]] = {}
        for orders in self._orders:
            for order in sorted(orders, key=len, reverse=True):  # The fullest step leads.
                for name, source in order:
                    ordered.setdefault(name, {})[source] = self._tracks[name][source]
        memories = {}
        for name, sources in ordered.items():
            tracks = list(sources.values())
            form: Fixed = tracks[0].format or narrowest(self._blocks(tracks))
            memories[name] = Memory((self.steps, *_shape(tracks)), form, self._blocks(tracks))
        return memories

    def _blocks(self, tracks: list[Track]) -> Iterator[np.ndarray]:
        units, widths = _shape(tracks)[0], [track.width for track in tracks]
        for number, first in enumerate(range(0, self.taken, self._length)):
            codes, known = zip(*(track.block(number, units) for track in tracks), strict=True)
            unknown = np.repeat(~np.stack(known, -1), widths, -1)
            yield np.ma.masked_array(np.concatenate(codes, -1), unknown)[: self.taken - first]


def _shape(tracks: list[Track]) -> tuple[int, int]:
    return max(track.units for track in tracks), sum(track.width for track in tracks)


def _check_size(words: int) -> None:
    if words > MOST_WORDS:
        raise ValueError(
            f"the vectors would pass the limit of {MOST_WORDS:,} words: give fewer rows or epochs, "
            "or choose some with --signal (signals=)"
        )


def _entries(step: Step, network: Network, learned: bool) -> Iterator[Entry]:
    """Yield what a step computed, and if it `learned` the state that it left."""
    forward, update = step.calls
    computed, parts = set(), network.parts
    for entry in _attributed(forward):
        computed.add(entry.name)
        yield entry
    yield Entry("winner", None, None, step.winner)
    fields = parts.fields(Learned) if learned else ()
    state = [held for held in fields if held.signal in network.formats and held.value.size]
    stored = {held.signal for held in state} - {"rate"}
    for entry in _attributed(update):
        if entry.name not in stored:
            yield entry._replace(name=in_update(entry.name)) if entry.name in computed else entry
    for held in state:
        name, count = (
            held.signal if held.signal in stored else name_of(held, parts),
            len(held.value),
        )
        rows, layer = held.value.reshape(count, -1), layer_of(held.signal)
        yield Entry(name, Table(held.signal, held.place), range(count), rows, layer)


def _attributed(calls: list[Call]) -> Iterator[Entry]:
    """Yield each cast with its units. What several units share stands under the last of them.

    A rate, and a row that runs across the units, stand under the first unit.
    """
    for casts, owner, entries, layer in calls:
        for term, codes in casts.items():
            units: Any = owner.units
            if owner.split is not Split.LAYER:
                is_common = owner.split is Split.ROW or term.signal == "rate" or not units
                unit = None if is_common else max(units)
                units = [unit or 0] * entries if entries else unit
            yield Entry(term.signal, term, units, codes, layer)
