"""Finding the rows that sum up other rows, such as the totals below a spreadsheet's table."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from neurosim.data.columns import Column
from neurosim.data.messages import first_few

_TOTAL = r"(sub-?|grand )?totals?|sums?|summe|gesamt"
# The names that a row of summaries may bear, and the statistics that each name may stand for.
_STATISTICS: dict[str, list] = {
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
_ROWS_TO_SAMPLE = 2000
_RELATIVE_TOLERANCE = 2e-3


def summary_rows(columns: list[Column]) -> np.ndarray:
    """Tell which rows are summaries. A name or a place suggests one, and arithmetic decides."""
    size = len(columns[0].grid.lines)
    named = _rows_by_name(columns)
    is_plain = np.ones(size, bool)
    is_plain[[row for rows in named.values() for row in rows]] = False
    plain = np.flatnonzero(is_plain)

    found = np.zeros(size, bool)
    for name, rows in named.items():
        statistics = next(each for key, each in _STATISTICS.items() if re.fullmatch(key, name))
        # A class may be called "average", so every row of that name must agree.
        found[rows] |= all(_is_statistic(columns, row, plain, statistics) for row in rows)
    found[_footer(columns, np.flatnonzero(~found))] = True

    # A lone last row that is called "Total" and dwarfs the rest is no sample, even if it is wrong.
    for name, (row, *others) in named.items():
        ends_table = row > plain.max(initial=0) > _FEWEST_ROWS
        if others or found[row] or not (ends_table and re.fullmatch(_TOTAL, name)):
            continue
        if any(_is_far_larger(column, row, plain) for column in columns):
            cells = first_few([column.cell(row) for column in columns])
            raise ValueError(
                f"line {columns[0].grid.lines[row]} ({cells}) looks like totals, but not of the "
                "rows above: delete it, or rename its class"
            )
    return found


def _is_statistic(
    columns: list[Column], row: int, plain: np.ndarray, statistics: list[Callable]
) -> bool:
    """Tell whether a row holds a statistic of all `plain` rows, or of the block just above it."""
    numbers = np.array([column.numbers[row] for column in columns])
    if np.isnan(numbers).all():
        return True
    is_whole = not (numbers > np.floor(numbers)).any()
    blocks = plain - np.arange(len(plain))  # How many named rows are above each plain row.
    block_above = plain[blocks == blocks[plain < row].max(initial=-1)]
    for rows in block_above, plain:
        for statistic in statistics:
            if is_whole and statistic is not np.sum and len(rows) < _FEWEST_WHOLE_ROWS:
                continue
            matches = _matching_cells(columns, row, rows, statistic)
            if sum(matches) * 2 > len(matches):
                return True
    return False


def _rows_by_name(columns: list[Column]) -> dict[str, list[int]]:
    """Return the rows that bear each name of a statistic."""
    named: dict[str, set[int]] = {}
    for column in columns:
        if column.is_parsed:
            continue
        rows = np.flatnonzero(column.where(_NAME.search) & column.is_word)
        for index, same_text in pd.Series(rows).groupby(column.text_indexes[rows]):
            if match := _NAME.search(column.texts[index]):
                named.setdefault(match[0].lower(), set()).update(same_text.tolist())
    ordered = {name: sorted(rows) for name, rows in named.items()}
    # The rows of a class run on from one to the next, as summaries of one kind seldom do.
    return {name: rows for name, rows in ordered.items() if (np.diff(rows) == 1).sum() < 2}


def _footer(columns: list[Column], rows: np.ndarray) -> np.ndarray:
    """Return the last of `rows` that are sums or means of the rest, under any name or none."""
    for start in range(max(len(rows) - _LONGEST_FOOTER, _FEWEST_ROWS), len(rows)):
        if all(_is_sum_or_mean(columns, row, rows[:start]) for row in rows[start:][::-1]):
            return rows[start:]
    return rows[:0]


def _is_sum_or_mean(columns: list[Column], row: int, above: np.ndarray) -> bool:
    """Tell whether a row sums up those `above`. One match may be chance, so it takes two signs."""
    stands_apart = any(_stands_apart(column, row, above) for column in columns)
    sample = above[:: 1 + len(above) // _ROWS_TO_SAMPLE]
    if not (stands_apart or any(_is_far_larger(column, row, sample) for column in columns)):
        return False  # Most tables end here, which saves adding up their columns.
    sums = _matching_cells(columns, row, above, np.sum)
    if sum(sums) * 2 <= len(sums):
        means = _matching_cells(columns, row, above, np.mean)
        return stands_apart and len(means) > 1 and all(means)
    large_cells = sum(_is_far_larger(column, row, above) for column in columns)
    return large_cells > 1 or (stands_apart and (large_cells > 0 or sum(sums) > 1))


def _is_far_larger(column: Column, row: int, others: np.ndarray) -> bool:
    """Tell whether a cell is more than half as large again as any in the `others` rows."""
    return bool(abs(column.numbers[row]) > 1.5 * np.fmax.reduce(abs(column.numbers[others])))


def _stands_apart(column: Column, row: int, others: np.ndarray) -> bool:
    """Tell whether a cell is a word or a blank that no other row has, in a column without ids."""
    if (
        not np.isnan(column.numbers[row])
        or (column.text_indexes == column.text_indexes[row])[others].any()
    ):
        return False
    return not column.is_text or column.distinct_count < len(others)


def _matching_cells(
    columns: list[Column], row: int, others: np.ndarray, statistic: Callable
) -> list[bool]:
    """Tell for each number in a row whether it is a statistic of the `others`, as printed."""
    matches = []
    for column in columns:
        value, values = column.numbers[row], column.numbers[others]
        values = values[np.isfinite(values)]
        if np.isfinite(value) and len(values) > 1 and (values != value).any():
            mantissa, _, exponent = column.cell(row).lower().partition("e")
            places = len(mantissa.partition(column.grid.decimal)[2])
            rounding = 0 if exponent else 0.5 * 10.0**-places
            with np.errstate(over="ignore", invalid="ignore"):
                error = abs(statistic(values) - value)
                matches.append(bool(error <= rounding + _RELATIVE_TOLERANCE * abs(value)))
    return matches
