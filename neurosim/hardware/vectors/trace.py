"""The signals of a run of steps, laid out by step, unit and index."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from neurosim.datapath.interpreter import Call
from neurosim.datapath.ownership import Split
from neurosim.formats.fixed import Fixed
from neurosim.hardware.vectors.readmemh import Memory, narrowest
from neurosim.network.network import Network
from neurosim.network.step import Step
from neurosim.parts.fields import Learned

IN_UPDATE = "lesson_"
"""What format version 1 puts before the name of a signal that the update computes again."""
MOST_WORDS = 100_000_000
BLOCK_WORDS, MOST_BLOCK_STEPS = 2**18, 256  # Steps are kept, and written, so many at a time.

Entry = tuple[str, Any, Any, Any]
"""A signal's name, the cast or the role that gave it, a unit or a sequence of them, and codes."""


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
        fitting = BLOCK_WORDS // (network.parts.units.weights.size + 1)
        self._length = max(min(fitting, MOST_BLOCK_STEPS, steps), 1)
        self._given: dict[str, Track] = {}
        self._tracks: dict[str, dict[Any, Track]] = {}
        self._orders: dict[tuple[tuple[str, Any], ...], None] = {}

    def add(self, step: Step) -> None:
        """Take in the step that the network has just taken."""
        stimuli: list[tuple[str, Any]] = [("input", step.sample), ("rate", step.rate)]
        stimuli += [("target", step.target)] * bool(self.network.blueprint.target_range)
        for name, codes in stimuli if self.learns else stimuli[:1]:
            if name not in self._given:
                self._given[name] = Track(self.network.formats[name], np.size(codes), self._length)
                self._given[name].units = 1
            self._given[name].put(self.taken, 0, codes)
        order: dict[tuple[str, Any], None] = {}
        for name, source, units, codes in _entries(step, self.network, self.learns):
            self.names[name] = None
            if self.wanted is None or name in self.wanted:
                order[name, source] = None
                self._put(name, source, units or 0, codes)
        self._orders[tuple(order)] = None
        self.taken += 1

    def _put(self, name: str, source: Any, units: Any, codes: Any) -> None:
        if isinstance(units, int):
            count, rows = units + 1, 1
        elif isinstance(units, range):
            count, rows, units = units.stop, len(units), slice(units.start, units.stop)
        else:
            count, rows = max(units) + 1, len(units)
        if (track := self._tracks.setdefault(name, {}).get(source)) is None:
            signal = getattr(source, "signal", None)
            form = signal and self.network.formats[getattr(signal, "name", signal)]
            track = self._tracks[name][source] = Track(form, np.size(codes) // rows, self._length)
        if count > track.units:
            track.units = count
            shapes = (_shape(list(tracks.values())) for tracks in self._tracks.values())
            _check_size(self.steps * sum(height * width for height, width in shapes))
        track.put(self.taken, units, codes)

    def given(self) -> dict[str, Memory]:
        """Return each step's input, learning rate and any real target."""
        shapes: dict[str, tuple[int, ...]] = dict.fromkeys(self._given, (self.steps,))
        shapes["input"] = self.steps, self._given["input"].width
        return {n: Memory(shapes[n], t.format, self._blocks([t])) for n, t in self._given.items()}

    def expected(self) -> dict[str, Memory]:
        """Return the signals, with their sources side by side, masked where a step has none."""
        ordered: dict[str, dict[Any, Track]] = {}
        for order in sorted(self._orders, key=len, reverse=True):  # The fullest step leads.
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
    computed = set()
    for entry in _attributed(forward):
        computed.add(entry[0])
        yield entry
    yield "winner", None, None, step.winner
    fields = network.parts.fields(Learned) if learned else ()
    state = [f[1:] for f in fields if f[2].signal.name in network.formats and f[3].size]
    stored = {role.signal.name for _, role, _ in state} - {"rate"}
    for signal, term, units, codes in _attributed(update):
        if signal not in stored:
            yield IN_UPDATE * (signal in computed) + signal, term, units, codes
    for field, role, codes in state:
        name = role.signal.name if role.signal.name in stored else field
        yield name, role, range(len(codes)), codes.reshape(len(codes), -1)


def _attributed(calls: list[Call]) -> Iterator[Entry]:
    """Yield each cast with its units. What several units share stands under the last of them.

    A rate, and a row that runs across the units, stand under the first unit.
    """
    for casts, owner, entries in calls:
        for term, codes in casts.items():
            if owner.split is Split.LAYER:
                yield term.signal, term, owner.units, codes
                continue
            is_common = owner.split is Split.ROW or term.signal == "rate"
            unit = 0 if is_common else max(owner.units, default=0)
            yield term.signal, term, [unit] * entries if entries else unit, codes
