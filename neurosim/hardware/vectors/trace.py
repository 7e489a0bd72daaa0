"""Recording the signals of a run of steps, laid out by step, unit and index."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from neurosim.datapath.interpreter import Call
from neurosim.datapath.ownership import Division
from neurosim.equations.terms import Term
from neurosim.formats.fixed import Fixed
from neurosim.formats.names import LAST, beside, layer_of, role_of
from neurosim.hardware.vectors.readmemh import MemFile, narrowest
from neurosim.network.listing import idle_signals
from neurosim.network.network import Network
from neurosim.network.step import Step
from neurosim.parts.fields import Learned
from neurosim.parts.layers import MAIN_PARTS, Held, Parts, Place

IN_UPDATE = "lesson_"
"""The prefix of a signal's second file, which has the values that learning computes again."""
MOST_WORDS = 100_000_000
# Steps are kept and written in blocks, of about so many words and at most so many steps.
BLOCK_WORDS, MOST_BLOCK_STEPS = 2**18, 256


class StoredArray(NamedTuple):
    """A learned array, such as a layer's weights, whose contents are recorded after each step."""

    signal: str
    place: Place


Origin = Term | StoredArray | None
"""Where codes come from: a cast in an equation, or a learned array. The winner has neither."""
Units = int | Sequence[int]


class SignalCodes(NamedTuple):
    """Some codes of one signal in one step.

    Attributes
    ----------
    name : str
        The name of the signal's file.
    source : Origin
    units : int, sequence of int, or None
        The unit or the units that the codes belong to, or None if they belong to no unit.
    codes : array_like
    layer : str
        The hidden layer that has those units. It is empty for the last layer.
    """

    name: str
    source: Origin
    units: Units | None
    codes: ArrayLike
    layer: str = ""


def in_update(signal: str) -> str:
    """Return the name of a signal's second file, for when the update computes it again."""
    return beside(signal, IN_UPDATE + role_of(signal))


def name_of(held: Held, parts: Parts) -> str:
    """Return a field's name, with that of its layer if that is a hidden one."""
    is_main = held.part in MAIN_PARTS
    return held.name if is_main else f"{parts.scope_of(held.part).layer}.{held.name}"


def names_for(signal: str) -> set[str]:
    """Return the names by which ``signals=`` can choose a signal, with or without its layer."""
    return {signal, role_of(signal), f"{layer_of(signal) or LAST}.{role_of(signal)}"}


class Track:
    """The codes from one source in all steps, kept in the narrowest integers to save memory.

    They are kept in blocks of `length` steps, with `width` codes for each unit. A layer may grow,
    so a block has room only for the `units` that were known by its end.
    """

    def __init__(self, code_format: Fixed | None, width: int, length: int) -> None:
        self.format, self.width, self.length, self.units = code_format, width, length, 0
        self.dtype = (
            np.min_scalar_type(-code_format.max_code - 1) if code_format else np.dtype(np.int64)
        )
        self.blocks: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def put(self, step: int, units: Units | slice, codes: ArrayLike) -> None:
        """Record a step's codes for one or more units. They replace any earlier in that step."""
        number, row = divmod(step, self.length)
        if number not in self.blocks or self.blocks[number][1].shape[1] < self.units:
            # A block that has to grow gets spare room, so that it is not copied for each new unit.
            spare = self.units // 8 if number in self.blocks else 0
            self.blocks[number] = self.block(number, self.units + spare)
        held, known = self.blocks[number]
        held[row, units], known[row, units] = codes, True

    def block(self, number: int, units: int) -> tuple[np.ndarray, np.ndarray]:
        """Return a block's codes for so many units, and a mask of the steps and units with any."""
        shape = self.length, units
        block = np.zeros((*shape, self.width), self.dtype), np.zeros(shape, bool)
        for new, old in zip(block, self.blocks.get(number, ()), strict=False):
            new[:, : old.shape[1]] = old[:, :units]
        return block


class Trace:
    """The inputs and the signals of a run of steps.

    Parameters
    ----------
    network : Network
        The network that takes the steps.
    steps : int
        How many steps there will be.
    learns : bool
        Whether the steps learn, and so have rates, targets and changing weights.
    wanted : set of str, or None
        The names of the signals to keep. None keeps all.

    Attributes
    ----------
    taken : int
        How many steps have been added.
    names : dict of str to None
        The names of all signals so far, whether wanted or not, in the order of their first use.
    """

    def __init__(self, network: Network, steps: int, learns: bool, wanted: set[str] | None) -> None:
        _check_size(steps)
        self.network, self.steps, self.learns, self.wanted = network, steps, learns, wanted
        self.taken, self.names = 0, dict.fromkeys(["winner"])
        fitting = BLOCK_WORDS // (network.weight_count + 1)
        self._length = max(min(fitting, MOST_BLOCK_STEPS, steps), 1)
        self._formats = cast(dict[str, Fixed], network.formats)
        self._given: dict[str, Track] = {}
        self._tracks: dict[str, dict[Origin, Track]] = {}
        self._idle, parts = idle_signals(network.formats), network.parts
        layers = [parts.scope_of(name).layer for name in parts.layer_names]
        # With hidden layers, a file has a place for each unit, even one that never learns.
        sizes = [len(layer.weights) if parts.hidden else 0 for layer in parts.layers]
        self._sizes = dict(zip(layers, sizes, strict=True))
        # The files must follow the datapath, but a step may skip some signals. So this keeps every
        # order in which signals have come, for each stage of a step. The first stage is the forward
        # pass with the last layer's update, and each hidden layer's update is a further stage.
        self._orders: list[dict[tuple[tuple[str, Origin], ...], None]] = [{} for _ in layers]

    def add(self, step: Step) -> None:
        """Record the step that the network has just taken."""
        self._put_given("input", step.sample)
        if self.learns:
            self._put_given("rate", step.rate)
            if self.network.blueprint.target_range:
                self._put_given("target", step.target)
        orders: list[dict[tuple[str, Origin], None]] = [{} for _ in self._orders]
        backwards = list(self._sizes)[::-1]
        stage, is_decided = 0, False
        for name, source, units, codes, layer in _codes_of(step, self.network, self.learns):
            if getattr(source, "signal", None) in self._idle:
                continue
            if is_decided:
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

    def _put_given(self, name: str, codes: Any) -> None:
        """Record one of the current step's inputs."""
        if name not in self._given:
            self._given[name] = Track(self._formats[name], np.size(codes), self._length)
            self._given[name].units = 1
        self._given[name].put(self.taken, 0, codes)

    def _put(self, name: str, source: Origin, units: Units, codes: ArrayLike, least: int) -> None:
        """Record codes of the current step, in a track with room for at `least` so many units."""
        index: Units | slice = units
        if isinstance(units, int):
            count, rows = units + 1, 1
        elif isinstance(units, range):  # A slice is much faster as an index.
            count, rows, index = units.stop, len(units), slice(units.start, units.stop)
        else:
            count, rows = max(units) + 1, len(units)
        tracks = self._tracks.setdefault(name, {})
        if source not in tracks:
            code_format = None if source is None else self._formats[source.signal]
            tracks[source] = Track(code_format, np.size(codes) // rows, self._length)
        track, count = tracks[source], max(count, least)
        if count > track.units:
            track.units = count
            shapes = (_shape(list(each.values())) for each in self._tracks.values())
            _check_size(self.steps * sum(height * width for height, width in shapes))
        track.put(self.taken, index, np.reshape(codes, (rows, -1)) if rows > 1 else codes)

    def given(self) -> dict[str, MemFile]:
        """Return the files of each step's input, learning rate and any real target."""
        files = {}
        for name, track in self._given.items():
            shape = (self.steps, track.width) if name == "input" else (self.steps,)
            files[name] = MemFile(shape, self._formats[name], self._blocks([track]))
        return files

    def expected(self) -> dict[str, MemFile]:
        """Return the file of each signal. A signal's sources stand side by side in it."""
        ordered: dict[str, dict[Origin, Track]] = {}
        for orders in self._orders:
            for order in sorted(orders, key=len, reverse=True):  # The fullest step leads.
                for name, source in order:
                    ordered.setdefault(name, {})[source] = self._tracks[name][source]
        memories = {}
        for name, sources in ordered.items():
            tracks = list(sources.values())
            code_format: Fixed = tracks[0].format or narrowest(self._blocks(tracks))
            memories[name] = MemFile(
                (self.steps, *_shape(tracks)), code_format, self._blocks(tracks)
            )
        return memories

    def _blocks(self, tracks: list[Track]) -> Iterator[np.ndarray]:
        """Yield blocks of some tracks' codes side by side, masked where a step has none."""
        units, widths = _shape(tracks)[0], [track.width for track in tracks]
        for number, first in enumerate(range(0, self.taken, self._length)):
            codes, known = zip(*(track.block(number, units) for track in tracks), strict=True)
            unknown = np.repeat(~np.stack(known, -1), widths, -1)
            yield np.ma.masked_array(np.concatenate(codes, -1), unknown)[: self.taken - first]


def _shape(tracks: list[Track]) -> tuple[int, int]:
    """Return the units and the width of one step of some tracks that stand side by side."""
    return max(track.units for track in tracks), sum(track.width for track in tracks)


def _check_size(words: int) -> None:
    """Refuse vectors of more than `MOST_WORDS` words."""
    if words > MOST_WORDS:
        raise ValueError(
            f"the vectors would pass the limit of {MOST_WORDS:,} words: give fewer rows or epochs, "
            "or choose fewer signals with --signal (signals=)"
        )


def _codes_of(step: Step, network: Network, learned: bool) -> Iterator[SignalCodes]:
    """Yield the codes that a step computed, and then, if it `learned`, the learned arrays."""
    forward, update = step.calls
    computed, parts = set(), network.parts
    for entry in _casts_by_unit(forward):
        computed.add(entry.name)
        yield entry
    yield SignalCodes("winner", None, None, step.winner)
    fields = parts.fields(Learned) if learned else ()
    state = [held for held in fields if held.signal in network.formats and held.value.size]
    stored = {held.signal for held in state} - {"rate"}
    for entry in _casts_by_unit(update):
        if entry.name not in stored:
            yield entry._replace(name=in_update(entry.name)) if entry.name in computed else entry
    for held in state:
        name = held.signal if held.signal in stored else name_of(held, parts)
        count = len(held.value)
        rows, layer = held.value.reshape(count, -1), layer_of(held.signal)
        yield SignalCodes(name, StoredArray(held.signal, held.place), range(count), rows, layer)


def _casts_by_unit(calls: list[Call]) -> Iterator[SignalCodes]:
    """Yield the codes of each cast in some calls of equations, with the units that they belong to.

    A value that several units share stands under the last of those units. A rate, and a row that
    runs across the units, belong to no unit, and so stand under the first.
    """
    for casts, owner, entries, layer in calls:
        for term, codes in casts.items():
            units: Units | None = owner.units
            if owner.division is not Division.LAYER:
                is_common = (
                    owner.division is Division.ROW or term.signal == "rate" or not owner.units
                )
                unit = None if is_common else max(owner.units)
                units = [unit or 0] * entries if entries else unit
            yield SignalCodes(term.signal, term, units, codes, layer)
