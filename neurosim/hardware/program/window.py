"""A window in firmware, which takes one row of readings at a time.

The arithmetic is read from ``stages/window_features.py``. This file decides what is kept between
two readings: the totals of the open windows, or a ring of the latest levels.
"""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from neurosim.equations.span import Span
from neurosim.hardware.program import routines
from neurosim.hardware.program.calls import Calls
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
from neurosim.stages.window_features import STATISTICS, Total, feature_of, level_of, whole_root

_GATHER: dict[str, Callable[[Value, Value], Value]] = {
    "sum": operator.add,
    "minimum": minimum,
    "maximum": maximum,
}


class _Formulas(Calls):
    """Reads the features' functions, each for the very ranges that it is called with."""

    def call(self, writer: Writer, called: Any, arguments: list[Any], options: Any) -> Any:
        if called is not whole_root:
            return super().call(writer, called, arguments, options)
        [square] = arguments
        halves = Span(1, 0, 2 * math.isqrt(square.high) + 1)  # The last bit is only sticky.
        root = self.arithmetic.once(routines.root, halves, Span(0, square.low, square.high))
        return writer.call(root, square)[0] >> 1

    def _key(self, function: Any, arguments: dict[str, Any]) -> Any:
        return function, *((given.low, given.high) for given in arguments.values())


class WindowProgram:
    """The functions and the memory of a window. Build it with `window_program`.

    Attributes
    ----------
    window : Window
    entries : dict of str to Function
        ``push`` and ``restart``, once they are written.
    features : Storage
        Those of the latest window.
    members : list of Storage
        All that it keeps in RAM.
    """

    def __init__(self, window: Window, memories: Memories) -> None:
        self.window, self.entries = window, dict[str, Function]()
        self.members: list[Storage] = []
        self._memories, self._formulas = memories, _Formulas(memories)
        self._length, self._hop = window.length, window.hop
        self._used = window.used_channels
        self._channels_of: dict[Total, list[int]] = {}  # Only those whose features need the total.
        for channel, name in sorted(window.columns_):
            for total in STATISTICS[name].totals:
                if channel not in self._channels_of.setdefault(total, []):
                    self._channels_of[total].append(channel)
        shape = (memories.sizes["FEATURES"],)
        self.features = self._member("features", READINGS, shape, "of the latest window")
        most = max(self._length, self._hop)
        self._due = self._member("due", (1, most), (), "the readings until a window ends")
        self._due.start = np.array(self._length)

    @property
    def size(self) -> int:
        """The bytes of its members."""
        widths = (max(bits_for(each.low, each.high), 8) for each in self.members)
        return sum(
            2 ** (bits - 1).bit_length() // 8 * math.prod(member.lengths)
            for bits, member in zip(widths, self.members, strict=True)
        )

    def write(self, encode: Function | None, sample: Storage) -> None:
        """Write the entries. With a function to `encode` the features, ``push`` fills a sample."""
        channels = constant(len(self.window.channels_), Named("CHANNELS"))
        lowest = min(self.window.channels_[each].origin for each in self._used)
        readings = Storage("readings", *clamped_readings(lowest), shape=(channels,))
        writer = Writer(Function("push", "", [readings, sample] if encode else [readings]))
        self._take(writer, readings)
        ending = writer.emit("if", equal(self._due.read(), 1), runs=1 / self._hop)
        with writer.into(ending.body):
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

    def _take(self, writer: Writer, readings: Storage) -> None:
        """Keep what is needed of one row of readings."""
        raise NotImplementedError

    def _finish(self, writer: Writer) -> None:
        """Compute the features of the window that has just ended."""
        raise NotImplementedError

    def _member(
        self, name: str, ends: tuple[int, int], sizes: Sequence[Value | int], comment: str
    ) -> Storage:
        member = Storage(name, *ends, "", tuple(map(as_value, sizes)), Life.STATE, comment=comment)
        member.start = np.zeros(member.lengths, np.int64)
        self.members.append(member)
        return member

    def _apply(self, writer: Writer, function: Any, *arguments: Value | int) -> Value:
        result: Value = self._formulas.call(writer, function, list(map(as_value, arguments)), {})
        return result

    def _highest(self, total: Total) -> int:
        """Return the most that a total can reach."""
        level = Value("level", (), 0, self.window.top_)
        term = self._term(Writer(Function("", "")), total, level, level)
        return term.high * self._length if total.gathers == "sum" else term.high

    def _term(self, writer: Writer, total: Total, level: Value, previous: Value) -> Value:
        levels = [level, previous] if total.takes_previous else [level]
        return self._apply(writer, total.term, *levels)

    def _gathered(self, total: Total, held: Value, term: Value) -> Value:
        return _GATHER[total.gathers](held, term).within(0, self._highest(total))

    def _look_up(self, name: str, entries: list[int], channel: Value) -> Value:
        """Return a used channel's entry. Equal entries, and a plain count, need no table."""
        if entries == list(range(len(entries))):
            return channel
        return self._memories.table(f"channel_{name}", np.array(entries)).read(channel)

    def _setting(self, name: str, channel: Value) -> Value:
        entries = [getattr(self.window.channels_[each], name) for each in self._used]
        return self._look_up(f"{name}s", entries, channel)

    def _level(self, writer: Writer, readings: Storage, channel: Value) -> Value:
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
        """Add meanwhile what only the channels with one of some `places` do; yield that place."""
        place = self._look_up(name, [places.get(each, -1) for each in self._used], channel)
        if place.low >= 0:
            yield place
            return
        guard = writer.emit("if", less(-1, place), runs=len(places) / len(self._used))
        with writer.into(guard.body):
            yield place.within(0, place.high)

    def _places(self, total: Total) -> dict[int, int]:
        return {channel: place for place, channel in enumerate(self._channels_of[total])}

    def _store_features(self, writer: Writer, channel: Value, totals: dict[Total, Value]) -> None:
        for name, statistic in STATISTICS.items():
            kept = enumerate(self.window.columns_)
            if not (columns := {own: column for column, (own, kind) in kept if kind == name}):
                continue
            with self._where(writer, f"{name}_columns", columns, channel) as column:
                given = [totals[total] for total in statistic.totals]
                unit = self._setting("unit", channel)
                value = self._apply(writer, statistic.finish, *given, self._length, unit)
                offset = self._setting("offset", channel) if statistic.has_offset else 0
                writer.assign(self.features, column, self._apply(writer, feature_of, value, offset))


class _OpenTotals(WindowProgram):
    """Keeps the totals of each open window, the oldest first."""

    def __init__(self, window: Window, memories: Memories) -> None:
        super().__init__(window, memories)
        self._slots = math.ceil(self._length / self._hop)
        self._opened = self._member("opened", (0, self._slots), (), "the open windows")
        self._wait = self._member(
            "wait", (0, max(self._hop - 1, 1)), (), "the readings before a window starts"
        )
        self._held, self._previous = {}, {}
        for total, channels in self._channels_of.items():
            ends, sizes = (0, self._highest(total)), (len(channels), self._slots)
            self._held[total] = self._member(total.name, ends, sizes, "of the open windows")
            if total.takes_previous:
                self._previous[total] = self._member(
                    "previous", (0, window.top_), sizes[:1], "the latest levels"
                )

    def _take(self, writer: Writer, readings: Storage) -> None:
        starts = writer.named("starts", equal(self._wait.read(), 0))
        with writer.count("channel", len(self._used)) as channel:
            level = self._level(writer, readings, channel)
            for total in self._held:
                with self._where(writer, total.name, self._places(total), channel) as place:
                    self._add(writer, total, place, level, starts)
        writer.assign(self._wait, select(starts, self._hop, self._wait.read()) - 1)
        writer.assign(self._opened, self._opened.read() + starts)

    def _add(self, writer: Writer, total: Total, place: Value, level: Value, starts: Value) -> None:
        held, opened = self._held[total], self._opened.read()
        previous = self._previous[total].read(place) if total.takes_previous else level
        term = writer.named(f"for_{total.name}", self._term(writer, total, level, previous))
        with writer.count("slot", opened, runs=(self._length - 1) / self._hop) as slot:
            writer.assign(held, place, slot, self._gathered(total, held.read(place, slot), term))
        with writer.into(writer.emit("if", starts, runs=1 / self._hop).body):
            newest = opened.within(0, self._slots - 1)
            writer.assign(held, place, newest, 0 if total.takes_previous else term)
        if total.takes_previous:
            writer.assign(self._previous[total], place, level)

    def _finish(self, writer: Writer) -> None:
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
        with writer.count("slot", self._slots - 1) as slot:
            for held in self._held.values():
                with writer.count("place", held.shape[0]) as place:
                    writer.assign(held, place, slot, held.read(place, slot + 1))


class _Ring(WindowProgram):
    """Keeps the latest levels, and goes through them when a window ends."""

    def __init__(self, window: Window, memories: Memories) -> None:
        super().__init__(window, memories)
        sizes = self._length, len(self._used)
        self._ring = self._member("ring", (0, window.top_), sizes, "the latest levels")
        self._head = self._member("head", (0, self._length - 1), (), "the oldest row of the ring")

    def _take(self, writer: Writer, readings: Storage) -> None:
        with writer.count("channel", len(self._used)) as channel:
            level = self._level(writer, readings, channel)
            writer.assign(self._ring, self._head.read(), channel, level)
        writer.assign(self._head, self._after(self._head.read()))

    def _after(self, row: Value) -> Value:
        return select(less(row, self._length - 1), row + 1, 0)

    def _finish(self, writer: Writer) -> None:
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
    """Return a window in the form that takes the least RAM."""
    forms = _OpenTotals(window, memories), _Ring(window, memories)
    smallest = min(forms, key=lambda form: form.size)
    smallest.write(encode, sample)
    return smallest
