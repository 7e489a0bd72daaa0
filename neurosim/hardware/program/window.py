"""A window as firmware runs it, taking one row of readings at a time.

Each reading first becomes a *level*, which is its distance above its channel's lower limit.
*Totals*, such as the sum or the greatest, gather the levels of a window, and the features come from
the totals. That arithmetic is translated from ``stages/window_features.py``.

This file decides what is kept between two readings: either the totals of every unfinished window,
or a ring buffer with the latest levels. The one that takes less RAM is used.
"""

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from types import FunctionType
from typing import Any

import numpy as np

from neurosim.equations.span import Span
from neurosim.hardware.program import routines
from neurosim.hardware.program.calls import Calls
from neurosim.hardware.program.expressions import number
from neurosim.hardware.program.memories import Memories
from neurosim.hardware.program.readings import clamped_readings
from neurosim.hardware.program.statements import Function, Named, Storage, Writer
from neurosim.hardware.program.values import (
    Value,
    as_value,
    bits_for,
    constant,
    equal,
    less,
    maximum,
    minimum,
    select,
)
from neurosim.parts.fields import Life
from neurosim.stages.whole_readings import READINGS
from neurosim.stages.window import Window
from neurosim.stages.window_features import (
    STATISTICS,
    WindowTotal,
    feature_of,
    level_of,
    whole_root,
)

_GATHER: dict[str, Callable[[Value, Value], Value]] = {
    "sum": operator.add,
    "minimum": minimum,
    "maximum": maximum,
}


class _Formulas(Calls):
    """Translates the features' functions, each anew for the ranges of its arguments."""

    def call(
        self, writer: Writer, called: object, arguments: list[Any], options: dict[str, object]
    ) -> object:
        """Write a call. NumPy's square root is replaced by one that works a bit at a time."""
        if called is not whole_root:
            return super().call(writer, called, arguments, options)
        [square] = arguments
        halves = Span(1, 0, 2 * math.isqrt(square.high) + 1)  # The last bit is only sticky.
        root = self.arithmetic.once(routines.root, halves, Span(0, square.low, square.high))
        return writer.call(root, square)[0] >> 1

    def _key(self, function: FunctionType, arguments: dict[str, Value]) -> Hashable:
        """Return a key that is equal only for arguments with the same ranges."""
        return function, *((given.low, given.high) for given in arguments.values())


class WindowProgram(ABC):
    """The functions and the memory of a window. Build one with `window_program`.

    In the generated loops, ``channel`` counts only the channels that some feature uses.

    Attributes
    ----------
    window : Window
    entries : dict of str to Function
        The functions ``push`` and ``restart``, after a call of `write`.
    features : Storage
        The features of the latest complete window.
    members : list of Storage
        All that the window keeps in RAM.
    """

    def __init__(self, window: Window, memories: Memories) -> None:
        self.window, self.entries = window, dict[str, Function]()
        self.members: list[Storage] = []
        self._memories, self._formulas = memories, _Formulas(memories)
        self._length, self._hop = window.length, window.hop
        self._used = window.used_channels
        self._channels_of: dict[WindowTotal, list[int]] = {}  # The channels that need each total.
        for channel, name in sorted(window.columns_):
            for total in STATISTICS[name].totals:
                if channel not in self._channels_of.setdefault(total, []):
                    self._channels_of[total].append(channel)
        shape = (memories.sizes["FEATURES"],)
        self.features = self._member(
            "features", READINGS, shape, "the features of the latest window"
        )
        most = max(self._length, self._hop)
        self._due = self._member("due", (1, most), (), "the rows to go until a window is complete")
        self._due.start = np.array(self._length)

    @property
    def size(self) -> int:
        """The bytes of RAM that the window's members take."""
        total = 0
        for member in self.members:
            bits = bits_for(member.low, member.high)
            element_bytes = next(size for size in (1, 2, 4, 8) if bits <= 8 * size)
            total += element_bytes * math.prod(member.lengths)
        return total

    def write(self, encode: Function | None, sample: Storage) -> None:
        """Write the entries. With a function to `encode` the features, ``push`` fills a sample."""
        channels = constant(len(self.window.channels_), Named("CHANNELS"))
        lowest = min(self.window.channels_[each].origin for each in self._used)
        readings = Storage("readings", *clamped_readings(lowest), shape=(channels,))
        writer = Writer(Function("push", "", [readings, sample] if encode else [readings]))
        self._take(writer, readings)
        with writer.when(equal(self._due.read(), 1), runs=1 / self._hop):
            writer.assign(self._due, self._hop)
            self._finish(writer)
            if encode:
                writer.call(encode, self.features.row(constant(0)), sample.row(constant(0)))
            writer.emit("return", constant(1))
        writer.assign(self._due, self._due.read() - 1)
        writer.emit("return", constant(0))
        writer.function.results = [Storage("has_ended", 0, 1)]

        restart = Writer(Function("restart", ""))
        for counter in (member for member in self.members if not member.shape):
            restart.assign(counter, int(counter.start))
        self.entries = {"push": writer.function, "restart": restart.function}

    @abstractmethod
    def _take(self, writer: Writer, readings: Storage) -> None:
        """Write the statements that keep what is needed of one row of readings."""

    @abstractmethod
    def _finish(self, writer: Writer) -> None:
        """Write the statements that compute the features of the window that has just ended."""

    def _member(
        self, name: str, ends: tuple[int, int], sizes: Sequence[Value | int], comment: str
    ) -> Storage:
        """Add a member of the state, with a range and a shape, that starts at zero."""
        member = Storage(name, *ends, "", tuple(map(as_value, sizes)), Life.STATE, comment=comment)
        member.start = np.zeros(member.lengths, np.int64)
        self.members.append(member)
        return member

    def _apply(
        self, writer: Writer, function: Callable[..., object], *arguments: Value | int
    ) -> Value:
        """Write a call of one of the features' functions, and return its result."""
        return number(self._formulas.call(writer, function, list(map(as_value, arguments)), {}))

    def _highest(self, total: WindowTotal) -> int:
        """Return the most that a total can reach."""
        level = Value("level", (), 0, self.window.top_)
        term = self._term(Writer(Function("", "")), total, level, level)
        return term.high * self._length if total.gathers == "sum" else term.high

    def _term(self, writer: Writer, total: WindowTotal, level: Value, previous: Value) -> Value:
        """Return what one level contributes to a total, such as its square."""
        levels = [level, previous] if total.takes_previous else [level]
        return self._apply(writer, total.term, *levels)

    def _gathered(self, total: WindowTotal, held: Value, term: Value) -> Value:
        """Return a total after it has taken in one more term."""
        return _GATHER[total.gathers](held, term).within(0, self._highest(total))

    def _look_up(self, name: str, entries: list[int], channel: Value) -> Value:
        """Return a channel's entry in a list. The list 0, 1, 2, ... needs no table."""
        if entries == list(range(len(entries))):
            return channel
        return self._memories.table(f"channel_{name}", np.array(entries)).read(channel)

    def _setting(self, name: str, channel: Value) -> Value:
        """Return one of a channel's settings, such as its origin."""
        entries = [getattr(self.window.channels_[each], name) for each in self._used]
        return self._look_up(f"{name}s", entries, channel)

    def _level(self, writer: Writer, readings: Storage, channel: Value) -> Value:
        """Return the level of a channel's reading."""
        reading = readings.read(self._look_up("numbers", self._used, channel))
        gain = self._look_up("gains", [self.window.gain(each) for each in self._used], channel)
        limit = self._look_up("limits", [self.window.limit(each) for each in self._used], channel)
        origin = self._setting("origin", channel)
        level = self._apply(writer, level_of, reading, origin, limit, gain, self.window.shift)
        return writer.named("level", level.within(0, self.window.top_))

    @contextmanager
    def _where(
        self, writer: Writer, name: str, places: dict[int, int], channel: Value
    ) -> Iterator[Value]:
        """Within the ``with`` block, add statements that run only for the channels in `places`.

        This yields the channel's entry in `places`, such as its column among the features.
        """
        place = self._look_up(name, [places.get(each, -1) for each in self._used], channel)
        with writer.when(less(-1, place), runs=len(places) / len(self._used)):
            yield place.within(0, place.high)

    def _places(self, total: WindowTotal) -> dict[int, int]:
        """Return the position of each channel among those that need a total."""
        return {channel: place for place, channel in enumerate(self._channels_of[total])}

    def _store_features(
        self, writer: Writer, channel: Value, totals: dict[WindowTotal, Value]
    ) -> None:
        """Write the statements that compute a channel's features from its totals."""
        for name, statistic in STATISTICS.items():
            kept = enumerate(self.window.columns_)
            columns = {own: column for column, (own, kind) in kept if kind == name}
            if not columns:
                continue
            with self._where(writer, f"{name}_columns", columns, channel) as column:
                given = [totals[total] for total in statistic.totals]
                unit = self._setting("unit", channel)
                value = self._apply(writer, statistic.finish, *given, self._length, unit)
                offset = self._setting("offset", channel) if statistic.has_offset else 0
                writer.assign(self.features, column, self._apply(writer, feature_of, value, offset))


class _OpenTotals(WindowProgram):
    """Keeps the running totals of each unfinished window, in slots with the oldest first."""

    def __init__(self, window: Window, memories: Memories) -> None:
        super().__init__(window, memories)
        self._slots = math.ceil(self._length / self._hop)
        self._opened = self._member(
            "opened", (0, self._slots), (), "how many windows are unfinished"
        )
        self._wait = self._member(
            "wait", (0, max(self._hop - 1, 1)), (), "the rows to go until a window starts"
        )
        self._held, self._previous = {}, {}
        for total, channels in self._channels_of.items():
            ends, sizes = (0, self._highest(total)), (len(channels), self._slots)
            self._held[total] = self._member(
                total.name, ends, sizes, "a running total for each channel and unfinished window"
            )
            if total.takes_previous:
                self._previous[total] = self._member(
                    "previous",
                    (0, window.top_),
                    sizes[:1],
                    "each channel's latest reading, above its lower limit",
                )

    def _take(self, writer: Writer, readings: Storage) -> None:
        """Add each channel's level to the totals, and start a new window if one is due."""
        starts = writer.named("starts", equal(self._wait.read(), 0))
        with writer.count("channel", len(self._used)) as channel:
            level = self._level(writer, readings, channel)
            for total in self._held:
                with self._where(writer, total.name, self._places(total), channel) as place:
                    self._add(writer, total, place, level, starts)
        writer.assign(self._wait, select(starts, self._hop, self._wait.read()) - 1)
        writer.assign(self._opened, self._opened.read() + starts)

    def _add(
        self, writer: Writer, total: WindowTotal, place: Value, level: Value, starts: Value
    ) -> None:
        """Add a level to a total of every unfinished window, and of a new one if one `starts`."""
        held, opened = self._held[total], self._opened.read()
        previous = self._previous[total].read(place) if total.takes_previous else level
        term = writer.named(f"for_{total.name}", self._term(writer, total, level, previous))
        with writer.count("slot", opened, runs=(self._length - 1) / self._hop) as slot:
            writer.assign(held, place, slot, self._gathered(total, held.read(place, slot), term))
        with writer.when(starts, runs=1 / self._hop):
            newest = opened.within(0, self._slots - 1)
            writer.assign(held, place, newest, 0 if total.takes_previous else term)
        if total.takes_previous:
            writer.assign(self._previous[total], place, level)

    def _finish(self, writer: Writer) -> None:
        """Compute the features from the oldest slot, and then free that slot."""
        with writer.count("channel", len(self._used)) as channel:
            oldest = {}
            for total, held in self._held.items():
                places = [self._places(total).get(each, -1) for each in self._used]
                place = self._look_up(total.name, places, channel)
                oldest[total] = held.read(place.within(0, place.high), constant(0))
            self._store_features(writer, channel, oldest)
        writer.assign(self._opened, self._opened.read() - 1)
        if self._slots == 1:
            return
        with writer.count("slot", self._slots - 1) as slot:  # The other windows move up.
            for held in self._held.values():
                with writer.count("place", held.shape[0]) as place:
                    writer.assign(held, place, slot, held.read(place, slot + 1))


class _Ring(WindowProgram):
    """Keeps the latest levels in a ring buffer, and totals them only when a window ends."""

    def __init__(self, window: Window, memories: Memories) -> None:
        super().__init__(window, memories)
        sizes = self._length, len(self._used)
        self._ring = self._member(
            "ring", (0, window.top_), sizes, "the latest rows of readings, above their lower limits"
        )
        self._head = self._member(
            "head", (0, self._length - 1), (), "the position of the oldest row in the ring"
        )

    def _take(self, writer: Writer, readings: Storage) -> None:
        """Store each channel's level over the oldest row of the ring."""
        with writer.count("channel", len(self._used)) as channel:
            level = self._level(writer, readings, channel)
            writer.assign(self._ring, self._head.read(), channel, level)
        writer.assign(self._head, self._after(self._head.read()))

    def _after(self, row: Value) -> Value:
        """Return the position that follows another in the ring."""
        return select(less(row, self._length - 1), row + 1, 0)

    def _finish(self, writer: Writer) -> None:
        """Total each channel's levels from the oldest to the newest, and compute its features."""
        top = self.window.top_
        with writer.count("channel", len(self._used)) as channel:
            row = writer.variable("row", 0, self._length - 1, self._head.read())
            # The first level stands for the one before it, and so adds no change.
            previous = writer.variable("previous", 0, top, self._ring.read(row.read(), channel))
            totals = {}
            for total in self._channels_of:
                empty = top if total.gathers == "minimum" else 0
                totals[total] = writer.variable(total.name, 0, self._highest(total), empty)
            with writer.count("age", self._length):
                level = writer.named("level", self._ring.read(row.read(), channel))
                for total, held in totals.items():
                    with self._where(writer, total.name, self._places(total), channel):
                        term = self._term(writer, total, level, previous.read())
                        writer.assign(held, self._gathered(total, held.read(), term))
                writer.assign(previous, level)
                writer.assign(row, self._after(row.read()))
            gathered = {total: held.read() for total, held in totals.items()}
            self._store_features(writer, channel, gathered)


def window_program(
    window: Window, memories: Memories, encode: Function | None, sample: Storage
) -> WindowProgram:
    """Return the program of a window, built in whichever way takes less RAM."""
    candidates = _OpenTotals(window, memories), _Ring(window, memories)
    smallest = min(candidates, key=lambda candidate: candidate.size)
    smallest.write(encode, sample)
    return smallest
