"""Finding the rows that sum up other rows, such as the totals below a spreadsheet's table."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from neurosim.data.cells import listing
from neurosim.data.columns import Column

_TOTAL = r"(sub-?|grand )?totals?|sums?|summe|gesamt"
_STATISTICS: dict[str, list[Any]] = {
    _TOTAL: [np.sum, np.mean, len],
    r"mean|average|avg": [np.mean],
    r"median": [np.median],
    r"min(imum)?": [np.min],
    r"max(imum)?": [np.max],
    r"count": [len],
    r"std?\.? ?dev\w*|std|sd|standard deviation": [np.std, partial(np.std, ddof=1)],
}
_NAME = re.compile(rf"(?i)\b({'|'.join(_STATISTICS)})\b")
_LONGEST_FOOTER = 8
_FEWEST_ROWS = 4  # Among fewer, chance gives sums and means too often.
_FEWEST_WHOLE_ROWS = 10  # Small whole numbers equal a mean or an extreme more often still.


def summary_rows(columns: list[Column]) -> np.ndarray:
    """Tell which rows are summaries. A name or a place suggests one, and arithmetic decides."""
    size = len(columns[0].grid.lines)
    named = _rows_by_name(columns)
    is_plain = np.ones(size, bool)
    is_plain[[row for rows in named.values() for row in rows]] = False
    plain = np.flatnonzero(is_plain)
    group = plain - np.arange(len(plain))  # How many named rows are above each.

    def sums_up(row: int, statistics: list[Callable]) -> bool:
        numbers = np.array([column.numbers[row] for column in columns])
        if np.isnan(numbers).all():
            return True
        is_whole = not (numbers > np.floor(numbers)).any()
        for rows in plain[group == group[plain < row].max(initial=-1)], plain:
            for statistic in statistics:
                if is_whole and statistic is not np.sum and len(rows) < _FEWEST_WHOLE_ROWS:
                    continue
                hits = _hits(columns, row, rows, statistic)
                if sum(hits) * 2 > len(hits):
                    return True
        return False

    found = np.zeros(size, bool)
    for name, rows in named.items():
        statistics = next(each for key, each in _STATISTICS.items() if re.fullmatch(key, name))
        # A class may be called "average", so every row of that name must agree.
        found[rows] |= all(sums_up(row, statistics) for row in rows)
    found[_footer(columns, np.flatnonzero(~found))] = True

    for name, (row, *others) in named.items():
        ends_table = row > plain.max(initial=0) > _FEWEST_ROWS
        if others or found[row] or not (ends_table and re.fullmatch(_TOTAL, name)):
            continue
        if any(_is_beyond(column, row, plain) for column in columns):
            raise ValueError(
                f"line {columns[0].grid.lines[row]} ({listing([c.cell(row) for c in columns])}) "
                "looks like totals, but not of the rows above: delete it, or rename its class"
            )
    return found


def _rows_by_name(columns: list[Column]) -> dict[str, list[int]]:
    """Return the rows that bear each name of a statistic."""
    named: dict[str, set[int]] = {}
    for column in columns:
        if column.is_parsed:
            continue
        rows = np.flatnonzero(column.where(_NAME.search) & column.words)
        for code, own in pd.Series(rows).groupby(column.codes[rows]):
            if match := _NAME.search(column.texts[code]):
                named.setdefault(match[0].lower(), set()).update(own.tolist())
    ordered = {name: sorted(rows) for name, rows in named.items()}
    # The rows of a class run on from one to the next, as summaries of one kind seldom do.
    return {name: rows for name, rows in ordered.items() if (np.diff(rows) == 1).sum() < 2}


def _footer(columns: list[Column], rows: np.ndarray) -> np.ndarray:
    """Return the last of `rows` that are sums or means of the rest, under any name or none."""

    def sums_up(row: int, above: np.ndarray) -> bool:
        # Chance could give one sum or one mean, so it takes a second sign.
        is_apart = any(_stands_apart(column, row, above) for column in columns)
        some = above[:: 1 + len(above) // 2000]
        if not (is_apart or any(_is_beyond(column, row, some) for column in columns)):
            return False  # This spares a long table its sums.
        sums = _hits(columns, row, above, np.sum)
        if sum(sums) * 2 <= len(sums):
            means = _hits(columns, row, above, np.mean)
            return is_apart and len(means) > 1 and all(means)
        beyond = [_is_beyond(column, row, above) for column in columns]
        return sum(beyond) + is_apart > 1 or (is_apart and sum(sums) > 1)

    for start in range(max(len(rows) - _LONGEST_FOOTER, _FEWEST_ROWS), len(rows)):
        if all(sums_up(row, rows[:start]) for row in rows[start:][::-1]):
            return rows[start:]
    return rows[:0]


def _is_beyond(column: Column, row: int, others: np.ndarray) -> bool:
    return bool(abs(column.numbers[row]) > 1.5 * np.fmax.reduce(abs(column.numbers[others])))


def _stands_apart(column: Column, row: int, others: np.ndarray) -> bool:
    """Tell whether a cell is a word or a blank that is new to a column which is not one of ids."""
    if not np.isnan(column.numbers[row]) or (column.codes == column.codes[row])[others].any():
        return False
    return not column.is_text or column.distinct < len(others)


def _hits(columns: list[Column], row: int, others: np.ndarray, statistic: Callable) -> list[bool]:
    """Tell which numbers of a row are a statistic of the `others`, as far as they are printed."""
    hits = []
    for column in columns:
        value, values = column.numbers[row], column.numbers[others]
        values = values[np.isfinite(values)]
        if np.isfinite(value) and len(values) > 1 and (values != value).any():
            mantissa, _, exponent = column.cell(row).lower().partition("e")
            places = len(mantissa.partition(column.grid.decimal)[2])
            rounding = 0 if exponent else 0.5 * 10.0**-places
            with np.errstate(over="ignore", invalid="ignore"):
                hits.append(bool(abs(statistic(values) - value) <= rounding + 2e-3 * abs(value)))
    return hits
