"""Telling a table's header from the titles above it, and from the units and the data below it.

These functions look only at a `sample`, which is the first rows of a file that are not empty.
"""

import re
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from neurosim.data.body import Row
from neurosim.data.cells import is_label_name, is_missing, is_number
from neurosim.data.messages import HEADER_FIX, first_few
from neurosim.data.radix import RADIX_LINE
from neurosim.sentences import counted

_TYPICAL_ROWS = 30
_UNIT = re.compile(
    r"[(\[].*[)\]]|[-–%°].?|\S+/\S+|[kMGmcµμun]?(m[23²³]?|g|s|V|A|W|N|Pa|Hz|l|L|Ohm|Ω|bar)"
    r"|dBm?|deg ?[CF]?|rad|rpm|ppm|psi|min|sec|in|ft|lbs?|K|LSB"
    r"|(?i:units?|volts?|seconds?|counts|(u?int|float)\d*|double|str(ing)?|text|numeric)"
)


class Header(NamedTuple):
    """What stands above the data.

    Attributes
    ----------
    names : Row or None
        The row that names the columns, if there is one.
    data_start : int
        The position in the sample of the first row of data.
    radixes : Row or None
        In a logic analyser's capture, the row that gives the radix of each column.
    """

    names: Row | None
    data_start: int
    radixes: Row | None = None


def find_header(sample: list[Row], width: int, has_header: bool | None) -> Header:
    """Find the names and the start of the data. `has_header` is None unless the user has said."""
    radixes = next((row for row in sample if RADIX_LINE.match(row.cells[0])), None)
    if radixes and len(radixes.cells) == width:
        position = sample.index(radixes)
        names = sample[position - 1] if position and has_header is not False else None
        if names and len(names.cells) != width:
            raise wrong_width(names, width)
        return Header(names, position + 1, radixes)
    if radixes and len(radixes.filled) > 1:
        raise wrong_width(radixes, width)

    start = _first_row_of_numbers(sample, width)
    # Titles fill few cells, whereas names fill most.
    candidates = [
        row for row in sample[:start] if len(row.cells) == width and 2 * len(row.filled) > width
    ]
    if not candidates:
        return _header_without_words(sample, start, width, has_header)
    if has_header is False:
        return Header(None, sample.index(candidates[0]))
    data = sample[start:]
    names = candidates.pop()
    while candidates and _is_below_names(names, candidates[-1], data):
        names = candidates.pop()
    below = sample.index(names) + 1
    while below < start and _is_units(sample[below], data):
        below += 1
    return Header(names, below)


def typical_rows(sample: list[Row]) -> list[Row]:
    """Return rows from far enough down to be data rather than titles."""
    return sample[len(sample) // 2 :][:_TYPICAL_ROWS]


def wrong_width(row: Row, width: int) -> ValueError:
    """Return the error for a row that has more or fewer cells than the others."""
    return ValueError(
        f"line {row.line} has {counted(len(row.cells), 'cell')} ({first_few(row.cells)}) "
        f"where other rows have {width}"
    )


def _header_without_words(
    sample: list[Row], start: int, width: int, has_header: bool | None
) -> Header:
    """Decide about a file that has no full row of words above its numbers, or refuse it."""
    for row in sample[:start]:
        if sum(map(is_number, row.cells)) * 2 > len(row.filled):  # Data, and not a title.
            raise wrong_width(row, width)
    above = sample[max(start - 1, 0)]
    may_be_names = len(above.cells) != width and len(above.filled) >= max(2, width / 2)
    if may_be_names and has_header is not False:
        raise ValueError(
            f"{wrong_width(above, width)}: mend it if it is the header, "
            "or give --no-header (header=False) if it is a title"
        )
    first = sample[start]
    if has_header:
        if len(first.cells) != width:
            raise wrong_width(first, width)
        return Header(first, start + 1)
    second_counts_up = start + 1 < len(sample) and _counts_up(sample[start + 1])
    if has_header is None and _counts_up(first) and not second_counts_up:
        cells = first_few(first.cells)
        raise ValueError(f"line {first.line} ({cells}) may be column names or data: {HEADER_FIX}")
    return Header(None, start)


def _first_row_of_numbers(sample: list[Row], width: int) -> int:
    """Return the position of the first row that has numbers where later rows do."""
    typical = [row for row in typical_rows(sample) if len(row.cells) == width]
    columns = zip(*(row.cells for row in typical), strict=True)
    numeric = [index for index, column in enumerate(columns) if any(map(is_number, column))]
    # Rows of both words and numbers are titles if names follow them, and else are faulty data.
    first_mixed = None
    for position, row in enumerate(sample):
        if len(row.cells) != width:
            continue
        cells = [row.cells[index] for index in numeric if row.cells[index]]
        numbers = sum(map(is_number, cells))
        words = len(cells) - numbers - sum(map(is_missing, cells))
        is_complete = len(row.filled) >= median_low(len(each.filled) for each in typical or [row])
        is_tied = bool(cells) and numbers == words
        if numbers > words or (is_tied and (is_complete or not words)):
            if not words:
                return position if first_mixed is None else first_mixed
            if first_mixed is None:
                first_mixed = position
        elif first_mixed is not None:
            are_names = len(row.filled) >= width - 1 and _is_units(row, sample[position + 1 :])
            if not are_names:
                return first_mixed
            first_mixed = None
    if first_mixed is not None:
        return first_mixed
    last = sample[-1]
    raise ValueError(f"found no rows of numbers: line {last.line} has {first_few(last.cells)}")


def _is_below_names(row: Row, above: Row, data: list[Row]) -> bool:
    """Tell whether a row of words is units or faulty data, so that the row `above` has the names.

    If it is not, then `row` has the names, and the row above is a title.
    """
    if above.cells == row.cells or any(map(is_label_name, row.cells)):
        return False
    ends_in_a_label = row.cells[-1] in {each.cells[-1] for each in data if each.cells[-1]}
    if ends_in_a_label or not (any(map(is_number, row.cells)) or _is_units(row, data)):
        return True
    if row.place > above.place + 1:  # An empty line sets off a title.
        return False
    units = list(filter(_UNIT.fullmatch, row.filled))
    long_units = sum(len(unit) > 1 for unit in units)  # A single letter is as often a name.
    # Units repeat, and names do not. An empty first cell counts as the name of an index column.
    distinct = len(set(row.filled)) + (0 if row.cells[0] else 1)
    return (
        is_label_name(above.cells[-1])
        or len(units) == len(row.filled)
        or long_units * 2 > len(row.filled)
        or distinct < len(set(above.filled))
    )


def _is_units(row: Row, data: list[Row]) -> bool:
    """Tell a row of units or names from a faulty row of data, which has a number or a label."""
    seen = {cell for each in data for cell in each.filled}
    return not any(is_number(cell) or cell in seen for cell in row.filled)


def _counts_up(row: Row) -> bool:
    """Tell whether a row runs like 0, 1, 2 or 400, 410, 420, 430, as numbered columns do."""
    numbers = [float(cell) for cell in row.cells if cell.isdecimal()]
    if len(numbers) < len(row.filled) - 1:
        return False
    steps = {after - before for before, after in pairwise(numbers)}
    return numbers == [0, 1, 2] or (len(numbers) > 3 and len(steps) == 1 and min(steps) > 0)
