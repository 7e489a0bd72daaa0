"""Telling a column that gives the time or the order of rows from one that measures."""

import re

import numpy as np

from neurosim.data.cells import name_words

DATE = re.compile(
    r"(?i)(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[a-z]{3,9})[-/. ]\d{2,4}|\d{8}(?=T))"
    r"([T _].*|Z)?|\d{4}-\d\d|\d+:\d\d(:\d\d)?([.,]\d+)?( ?[ap]m|Z|[-+]\d\d:?\d\d)?"
)

# A name with one of these words is a clock, whatever its values are.
_STAMPS = {"timestamp", "datetime", "date", "stamp", "unix", "unixtime", "utc"}
# A name with one of these words is a clock if its values behave like one.
_TIMES = _STAMPS | {
    "time",
    "times",
    "ts",
    "epoch",
    "elapsed",
    "uptime",
    "millis",
    "micros",
    "nanos",
}
_TIMES |= {"clock", "clk", "tick", "ticks", "frame", "frames", "seq", "sequence", "counter"}
_PLAIN_TIME = re.compile(r"(time|ts|epoch|tick|frame)( (in )?(sec|seconds|[mµμun]?s))?")
# These count only as a whole name, as they also occur in "sample mass" and "delay ms".
_TIMES_ALONE = re.compile(
    r"(t|n|i|k|samples?|steps?|cycles?|iter(ation)?|order|packet|scan|day|hours?|minutes?"
    r"|(milli|micro|nano)?sec(ond)?s?|[mµμun]?s)"
    r"( (in \w+|no|nr|num|number|idx|index|count|sec|min|[mµμun]?s))?"
)
_ROWS_FOR_EVEN_STEPS = 20
_ROWS_FOR_ANY_STEPS = 100
_FEWEST_TICKS = 10
_UNIX_TIMES = 1e9, 2.2e9  # The years 2001 to 2039, in seconds.
_UNITS_PER_SECOND = 1, 1e3, 1e6, 1e9


def names_a_clock(name: str | None) -> bool:
    """Tell whether a name is one that times and counters go by."""
    words = name_words(name)
    return bool(_TIMES.intersection(words) or _TIMES_ALONE.fullmatch(" ".join(words)))


def is_clock(values: np.ndarray, name: str | None) -> bool:
    """Tell whether finite numbers, in the order of the file, only say when each row came.

    A sorted measurement also rises, but by uneven steps. So the fewer the rows, the more
    evidence it takes besides: even steps, the size of a Unix time, or the name of a clock.
    """
    levels, rows = np.unique(values), len(values)
    if rows < 3 or len(levels) < 2:
        return False
    words, steps = name_words(name), np.diff(values)
    is_named = names_a_clock(name)
    # A clock may wrap, or start again with each recording, but far more seldom than it ticks.
    turns, ticks = sorted([int(np.count_nonzero(steps > 0)), int(np.count_nonzero(steps < 0))])
    runs_one_way = turns * 9 <= ticks
    is_unix = _is_unix_time(levels[0], levels[-1])
    if _STAMPS.intersection(words) or (is_unix and (is_named or (runs_one_way and ticks > 3))):
        return True
    if _PLAIN_TIME.fullmatch(" ".join(words)) and len(levels) > rows / 2:  # In any order.
        return True

    all_differ = len(levels) == rows
    # The sorted values tell something only if each occurs once, or if they never turn back.
    has_even_levels = (all_differ or not turns) and _is_even(np.diff(levels))
    if is_named and (runs_one_way or (all_differ and rows >= _FEWEST_TICKS and has_even_levels)):
        return True
    if is_named and len(levels) > 3 and _is_even(steps):
        return True

    # Without the name of a clock, it takes more rows.
    if rows < _ROWS_FOR_EVEN_STEPS:
        return False
    if all_differ and (has_even_levels or (is_unix and name is None)):  # Even when shuffled.
        return True
    if len(levels) >= max(_ROWS_FOR_EVEN_STEPS, rows / 5) and _is_even(steps):
        return True
    # A clock that ticks more slowly than the rows come gives each of its values as many rows.
    may_be_slow = not turns and len(levels) >= _FEWEST_TICKS and has_even_levels
    if may_be_slow and _is_even(np.unique(values, return_counts=True)[1]):
        return True
    ticks_nearly_always = ticks > 0.9 * len(steps) and turns * 50 <= ticks
    return rows >= _ROWS_FOR_ANY_STEPS and ticks_nearly_always


def _is_unix_time(least: float, greatest: float) -> bool:
    """Tell whether a range of numbers lies among recent Unix times, in seconds or a finer unit."""
    earliest, latest = _UNIX_TIMES
    return any(earliest <= least / unit < greatest / unit < latest for unit in _UNITS_PER_SECOND)


def is_restarting_counter(values: np.ndarray, name: str | None) -> bool:
    """Tell whether a column of consecutive readings is a counter, however often it restarts."""
    steps = np.diff(values)
    if len(steps) < _ROWS_FOR_EVEN_STEPS:
        return False
    if names_a_clock(name):
        return bool((steps > 0).sum() > 2 * (steps < 0).sum())
    return bool(_is_even(steps) and np.median(steps) > 0 and _falls_in_single_steps(steps))


def _falls_in_single_steps(steps: np.ndarray) -> bool:
    """Tell whether a column never falls twice in a row, which sets a counter apart from a wave."""
    falls = steps < 0
    return not (falls[1:] & falls[:-1]).any()


def _is_even(steps: np.ndarray) -> bool:
    """Tell whether most steps are near the usual one, which allows for jitter and pauses."""
    if max(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)) < 0.75 * len(steps):
        return False  # Most measurements end here, which saves sorting them.
    middle = np.sort(steps)[(len(steps) - 1) // 2 : len(steps) // 2 + 1]
    usual = middle.mean()  # Sorting is quicker than np.median.
    return bool(usual and np.mean(np.abs(steps - usual) <= abs(usual) / 2) >= 0.8)
