"""Telling a column that gives the time or the order of rows from one that measures."""

import re

import numpy as np

from neurosim.data.cells import name_words

DATE = re.compile(
    r"(?i)(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[a-z]{3,9})[-/. ]\d{2,4}|\d{8}(?=T))"
    r"([T _].*|Z)?|\d{4}-\d\d|\d+:\d\d(:\d\d)?([.,]\d+)?( ?[ap]m|Z|[-+]\d\d:?\d\d)?"
)

_STAMPS = {"timestamp", "datetime", "date", "stamp", "unix", "unixtime", "utc"}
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
# These also occur in the names of measurements, as in "sample mass" and "delay ms".
_TIMES_ALONE = re.compile(
    r"(t|n|i|k|samples?|steps?|cycles?|iter(ation)?|order|packet|scan|day|hours?|minutes?"
    r"|(milli|micro|nano)?sec(ond)?s?|[mµμun]?s)"
    r"( (in \w+|no|nr|num|number|idx|index|count|sec|min|[mµμun]?s))?"
)
_ROWS_FOR_EVEN_STEPS = 20
_ROWS_FOR_ANY_STEPS = 100


def names_a_clock(name: str | None) -> bool:
    """Tell whether a name is one that times and counters go by."""
    words = name_words(name)
    return bool(_TIMES.intersection(words) or _TIMES_ALONE.fullmatch(" ".join(words)))


def is_clock(values: np.ndarray, name: str | None) -> bool:
    """Tell whether finite numbers, in the order of the file, only say when each row came.

    A sorted measurement also rises, but by uneven steps. So the fewer the rows, the more
    evidence it takes besides: even steps, the size of a Unix time, or the name of a clock.
    """
    levels = np.unique(values)
    if len(values) < 3 or len(levels) < 2:
        return False
    words, steps = name_words(name), np.diff(values)
    named = names_a_clock(name)
    # A clock may wrap, or start again with each recording, but far more seldom than it ticks.
    fewer, more = sorted([int(np.count_nonzero(steps > 0)), int(np.count_nonzero(steps < 0))])
    one_way = fewer * 9 <= more
    unix = any(1e9 <= levels[0] / unit < levels[-1] / unit < 2.2e9 for unit in (1, 1e3, 1e6, 1e9))
    if _STAMPS.intersection(words) or (unix and (named or (one_way and more > 3))):
        return True
    if _PLAIN_TIME.fullmatch(" ".join(words)) and len(levels) > len(values) / 2:  # In any order.
        return True
    # Levels count only where each occurs once, or where they never turn back.
    even = (len(levels) == len(values) or not fewer) and _is_even(np.diff(levels))
    if named and (one_way or (len(levels) == len(values) >= 10 and even)):
        return True
    if named and len(levels) > 3 and _is_even(steps):
        return True
    if len(values) < _ROWS_FOR_EVEN_STEPS:
        return False
    if len(levels) == len(values) and (even or (unix and name is None)):  # Even when shuffled.
        return True
    if len(levels) >= max(_ROWS_FOR_EVEN_STEPS, len(values) / 5) and _is_even(steps):
        return True
    is_slow = not fewer and len(levels) >= 10 and even  # It ticks more slowly than the rows come.
    if is_slow and _is_even(np.unique(values, return_counts=True)[1]):
        return True
    return len(values) >= _ROWS_FOR_ANY_STEPS and fewer * 50 <= more > 0.9 * len(steps)


def counts_readings(values: np.ndarray, name: str | None) -> bool:
    """Tell whether consecutive readings are those of a clock that may often start again."""
    steps = np.diff(values)
    if len(steps) < _ROWS_FOR_EVEN_STEPS:
        return False
    if names_a_clock(name):
        return bool((steps > 0).sum() > 2 * (steps < 0).sum())
    return bool(_is_even(steps) and np.median(steps) > 0 and _is_steady(steps))


def _is_steady(steps: np.ndarray) -> bool:
    """Tell whether a column falls only in single steps, as a counter does and no wave."""
    falls = steps < 0
    return not (falls[1:] & falls[:-1]).any()


def _is_even(steps: np.ndarray) -> bool:
    """Tell whether most steps are near the usual one, which allows for jitter and pauses."""
    if max(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)) < 0.75 * len(steps):
        return False  # As for most measurements, which are spared the sorting.
    middle = np.sort(steps)[(len(steps) - 1) // 2 : len(steps) // 2 + 1]
    usual = middle.mean()  # Sorting is quicker than np.median.
    return bool(usual and np.mean(np.abs(steps - usual) <= abs(usual) / 2) >= 0.8)
