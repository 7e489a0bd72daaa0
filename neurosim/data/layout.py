"""Finding the table in a text file or a sheet: its separator, its header and its rows."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice, pairwise
from statistics import median_low, mode
from typing import NamedTuple

import numpy as np

from neurosim.data.cell_grid import TEXT, Grid
from neurosim.data.cells import (
    count,
    find_decimal,
    is_label_name,
    is_missing,
    is_number,
    listing,
    option,
    quote,
)
from neurosim.data.contents import MAX_LINE_LENGTH, check_shape
from neurosim.data.radix import RADIX_LINE, convert_words
from neurosim.data.reading import Reading

HEADER_FIX = "give --header (header=True) or --no-header (header=False)"

_SAMPLE_ROWS = 200
_SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_LIBSVM_ROW = re.compile(r"[-+]?\d[\d.,]*(\s+qid:\d+)?(\s+\d+:[-+.\deE]+)+\s*(#.*)?")
# What a serial terminal puts before each line, as in "14:02:11.003 -> " or "[14:02:11] ".
_STAMP = r"^(\[[^\]]*\d:\d\d:\d\d[^\]]*\]:?+|([-\d]+ )?\d+:\d\d:[\d.,:]++{}) *+(?![,;\t])"
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_UNIT = re.compile(
    r"[(\[].*[)\]]|[-–%°].?|\S+/\S+|[kMGmcµμun]?(m[23²³]?|g|s|V|A|W|N|Pa|Hz|l|L|Ohm|Ω|bar)"
    r"|dBm?|deg ?[CF]?|rad|rpm|ppm|psi|min|sec|in|ft|lbs?|K|LSB"
    r"|(?i:units?|volts?|seconds?|counts|(u?int|float)\d*|double|str(ing)?|text|numeric)"
)


class _Row(NamedTuple):
    line: int
    cells: list[str]
    place: int  # Among all rows, empty or not. A row may take several lines.

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


def text_grid(text: str, reading: Reading) -> Grid:
    """Split text into a rectangle of cells, working out each option that is None."""
    lines = _COLOUR.sub("", text).rstrip("\n").split("\n")
    if max(map(len, lines)) > MAX_LINE_LENGTH:
        raise ValueError(f"a line is beyond the limit of {MAX_LINE_LENGTH:,} characters")
    _refuse_other_formats(lines)
    given = None if reading.separator is None else _check_separator(reading.separator)
    lines, notes = _without_framing(lines, given)
    separator = given or _find_separator(lines)
    if separator != " ":  # Splitting takes many times the memory, so count first.
        check_shape(len(lines), text.count(separator) // len(lines) // (1 + (separator == "\t")))
    grid = _grid(_split(lines, separator), len(lines), separator, reading)
    return replace(grid, notes=notes + grid.notes)


def sheet_grid(rows: list[list[str]], stored: np.ndarray, reading: Reading) -> Grid:
    """Find the table among the cells of a sheet, of which those that are numbers are `stored`."""
    numbered = (_Row(place + 1, cells, place) for place, cells in enumerate(rows))
    return _grid(numbered, len(rows), ",", reading, stored)


def _without_framing(lines: list[str], separator: str | None) -> tuple[list[str], list[str]]:
    """Take off what stands around most lines and would cling to their first or last reading."""
    sample = list(islice(filter(str.strip, lines), _SAMPLE_ROWS))
    notes = []
    # Without an arrow or a known separator, "14:02:11 1,5" may well be a time and one reading.
    stamp = re.compile(_STAMP.format(r"( *-?>| (?=-?\d))" if separator == "," else r" *-?>"))
    if sum(bool(stamp.match(line)) for line in sample) * 2 > len(sample):
        bare = [stamp.sub("", line) for line in lines]
        if (separator or _find_separator(bare)) != " ":  # Between spaces, a stamp is a column.
            lines = bare
            notes.append("left out the time stamp before each line")
    ended = sum(line.rstrip().endswith(";") and line.count(";") == 1 for line in sample)
    if separator != ";" and ended * 2 > len(sample):
        lines = [line.rstrip().removesuffix(";") if ";" in line else line for line in lines]
        notes.append("left out the semicolon that ends each line")
    return lines, notes


def _grid(
    every_row: Iterable[_Row],
    most: int,
    separator: str,
    reading: Reading,
    stored: np.ndarray | None = None,
) -> Grid:
    header, decimal = reading.header, reading.decimal
    filled: list[bool] = []

    def with_cells() -> Iterator[_Row]:
        for row in every_row:
            filled.append(any(row.cells))
            if filled[-1]:
                yield row

    rows = with_cells()
    sample = []
    for row in islice(rows, _SAMPLE_ROWS):
        check_shape(1, len(row.filled))
        sample.append(row)
    if not sample:
        raise ValueError("the file is empty")

    width = _find_width(sample, separator)
    check_shape(most, width)
    sample = [_fit(row, width, separator) for row in sample]
    radixes = next((row for row in sample if RADIX_LINE.match(row.cells[0])), None)
    if radixes and len(radixes.cells) == width:
        start = sample.index(radixes) + 1
        heading = sample[start - 2] if start > 1 and header is not False else None
        if heading and len(heading.cells) != width:
            raise _ragged(heading, width)
    elif radixes and len(radixes.filled) > 1:
        raise _ragged(radixes, width)
    else:
        radixes = None
        heading, start = _find_header(sample, width, header)
    notes = []
    if skipped := [row for row in sample[:start] if row not in (heading, radixes)]:
        where = f"line{'s' * (len(skipped) > 1)} {listing([row.line for row in skipped])}"
        notes.append(f"skipped {where} above the data ({quote(' '.join(skipped[0].filled))})")

    body = chain(sample[start:], (_fit(row, width, separator) for row in rows))
    cells, line_numbers = _stack(body, width, most)
    if radixes:
        convert_words(cells, line_numbers, radixes.cells)
        notes.append(f"read each column in the radix that line {radixes.line} gives")
    if stored is not None:
        stored = stored[line_numbers - 1, :width]
        if radixes:  # A sheet takes the hexadecimal word 10 for ten.
            stored[stored % 1 == 0] = np.nan
    if decimal is None:
        written = cells if stored is None else np.where(np.isnan(stored), cells, "")
        decimal = find_decimal(written, line_numbers, separator)
        if decimal == ",":
            if separator == " " and not heading and reading.separator is None:
                _check_lone_comma(sample[start])
            notes.append("read commas as decimal marks")
    names = None
    if heading:
        names = [
            " ".join(name.split()) or f"unnamed {index}" for index, name in enumerate(heading.cells)
        ]
    is_data = np.array(filled)
    is_data[: sample[start].place] = False
    above = heading or (sample[start - 1] if start else None)
    is_data = is_data[above.place + 1 if above else 0 :]
    return Grid(list(cells.T), line_numbers, names, decimal, notes, is_data, stored=stored)


def _check_lone_comma(row: _Row) -> None:
    """Doubt a line such as ``ADC: 484,52``, whose comma may part two readings."""
    *before, last = row.cells
    if before and ":" in "".join(before) and not any(map(is_number, before)):
        raise ValueError(
            f"{quote(last)} on line {row.line} may be two readings or one: give "
            f"{option('separator', ',')} for two, or {option('decimal', ',')} for one"
        )


def _refuse_other_formats(lines: list[str]) -> None:
    """Name a format that would pass for a table with titles or with columns of text."""
    sample = [line[:2000].strip() for line in lines[:_SAMPLE_ROWS] if line[:1] not in "#%"]
    if any(line.lower().startswith(("@relation", "@attribute")) for line in sample):
        raise ValueError("this is an ARFF file: end its name in .arff")
    whole = (line.rpartition(" ")[0] if len(line) > 1900 else line for line in sample)
    if sum(bool(_LIBSVM_ROW.fullmatch(line)) for line in whole) * 2 > len(sample):
        raise ValueError("this is a LIBSVM file: end its name in .libsvm")


def _check_separator(separator: str) -> str:
    separator = _SEPARATOR_NAMES.get(separator, separator)
    if not isinstance(separator, str) or len(separator) != 1 or separator in '"\r\n':
        raise ValueError(f"separator must be one character, 'tab' or 'space', not {separator!r}")
    return separator


def _find_separator(lines: list[str]) -> str:
    """Choose the separator that leaves the most text as numbers."""
    sample = list(islice(filter(str.strip, lines), _SAMPLE_ROWS))

    def score(separator: str) -> float:
        total = 0
        for line in sample:
            with suppress(ValueError):
                for _, cells, _ in _split([line[:2000]], separator):
                    total += (len(cells) > 1) * sum(map(len, filter(is_number, cells)))
        # Spaces also occur inside labels, so they must win clearly.
        return total / 2 if separator == " " else total

    scores = {separator: score(separator) for separator in "\t;,| "}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _split(lines: list[str], separator: str) -> Iterator[_Row]:
    """Yield the rows, without the padding of their cells."""
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    start = 0
    try:
        for place, cells in enumerate(reader):
            if reader.line_num > start + 1:
                # A stray quote would swallow the rows below it. Strict reading finds that, but
                # also refuses padding after a quote, so it is kept for rows of several lines.
                span = lines[start : reader.line_num]
                list(csv.reader(span, delimiter=separator, skipinitialspace=True, strict=True))
            yield _Row(start + 1, list(map(str.strip, cells)), place)
            start = reader.line_num
    except csv.Error as error:
        raise ValueError(
            f"line {start + 1} has an unclosed quote or an overlong cell ({error})"
        ) from None


def _typical(sample: list[_Row]) -> list[_Row]:
    """Return rows from far enough down to be data rather than titles."""
    return sample[len(sample) // 2 :][:30]


def _find_width(sample: list[_Row], separator: str) -> int:
    widths = [len(row.cells) for row in _typical(sample)]
    filled = {len(row.filled) for row in _typical(sample)}
    if separator == "\t" and len(set(widths)) > 1 and len(filled) == 1:
        return filled.pop()  # Runs of tabs line up the columns.
    width = mode(widths)
    while width > 1 and not any(any(row.cells[width - 1 : width]) for row in sample):
        width -= 1
    return width


def _fit(row: _Row, width: int, separator: str) -> _Row:
    """Take from a long row the cells that hold nothing."""
    if len(row.cells) <= width:
        return row
    if separator == "\t" and len(row.filled) == width:
        return row._replace(cells=row.filled)
    if row.cells[0] == "#" and not any(map(is_number, row.cells)):
        return row._replace(cells=row.cells[1:])  # The header of numpy.savetxt.
    return row if any(row.cells[width:]) else row._replace(cells=row.cells[:width])


def _find_header(sample: list[_Row], width: int, header: bool | None) -> tuple[_Row | None, int]:
    """Return the row of names, if any, and the position of the first row of data."""
    start = _find_data(sample, width)
    # Titles fill few cells, whereas names fill most; groups and units repeat themselves.
    candidates = [row for row in sample[:start] if len(row.cells) == width < 2 * len(row.filled)]
    if candidates and header is False:
        return None, sample.index(candidates[0])
    if candidates:
        heading = candidates.pop()
        while candidates and _is_below_names(heading, candidates[-1], sample[start:]):
            heading = candidates.pop()
        below = sample.index(heading) + 1
        while below < start and _is_units(sample[below], sample[start:]):
            below += 1
        return heading, below

    for row in sample[:start]:
        if sum(map(is_number, row.cells)) * 2 > len(row.filled):
            raise _ragged(row, width)
    last = sample[max(start - 1, 0)]
    if header is not False and len(last.cells) != width and len(last.filled) >= max(2, width / 2):
        raise ValueError(
            f"{_ragged(last, width)}: mend it if it is the header, "
            "or give --no-header (header=False) if it is a title"
        )
    first = sample[start]
    if header:
        if len(first.cells) != width:
            raise _ragged(first, width)
        return first, start + 1
    if header is None and _counts_up(first) and not any(map(_counts_up, sample[start + 1 :][:1])):
        raise ValueError(
            f"line {first.line} ({listing(first.cells)}) may be column names or data: {HEADER_FIX}"
        )
    return None, start


def _find_data(sample: list[_Row], width: int) -> int:
    """Return the position of the first row that has numbers where later rows do."""
    typical = [row for row in _typical(sample) if len(row.cells) == width]
    columns = zip(*(row.cells for row in typical), strict=True)
    numeric = [index for index, column in enumerate(columns) if any(map(is_number, column))]
    mixed = None  # The first of some rows of both words and numbers: titles, if names follow.
    for position, row in enumerate(sample):
        if len(row.cells) != width:
            continue
        cells = [row.cells[index] for index in numeric if row.cells[index]]
        numbers = sum(map(is_number, cells))
        words = len(cells) - numbers - sum(map(is_missing, cells))
        complete = len(row.filled) >= median_low(len(each.filled) for each in typical or [row])
        if numbers > words or (cells and numbers == words and (complete or not words)):
            if not words:
                return position if mixed is None else mixed
            mixed = position if mixed is None else mixed
        elif mixed is not None:
            if len(row.filled) < width - 1 or not _is_units(row, sample[position + 1 :]):
                return mixed
            mixed = None
    if mixed is not None:
        return mixed
    last = sample[-1]
    raise ValueError(f"found no rows of numbers: line {last.line} has {listing(last.cells)}")


def _is_below_names(row: _Row, above: _Row, data: list[_Row]) -> bool:
    """Tell whether a line of words is units or spoilt data, rather than names under a title."""
    if above.cells == row.cells or any(map(is_label_name, row.cells)):
        return False
    if row.cells[-1] in {each.cells[-1] for each in data if each.cells[-1]}:
        return True
    if not any(map(is_number, row.cells)) and not _is_units(row, data):
        return True
    if row.place > above.place + 1:  # An empty line sets off a title.
        return False
    return (
        is_label_name(above.cells[-1])
        or all(map(_UNIT.fullmatch, row.filled))
        # Single letters are as often names.
        or sum(len(cell) > 1 for cell in filter(_UNIT.fullmatch, row.filled)) * 2 > len(row.filled)
        # An index column has no name, so an empty first cell says nothing.
        or len(set(row.filled)) + (not row.cells[0]) < len(set(above.filled))
    )


def _is_units(row: _Row, data: list[_Row]) -> bool:
    """Tell a row of units from a spoilt row of data, which has a number or a known label."""
    seen = {cell for each in data for cell in each.filled}
    return not any(is_number(cell) or cell in seen for cell in row.filled)


def _counts_up(row: _Row) -> bool:
    """Tell whether a row runs like 0, 1, 2 or 400, 410, 420, 430, as numbered columns do."""
    numbers = [float(cell) for cell in row.cells if cell.isdecimal()]
    if len(numbers) < len(row.filled) - 1:
        return False
    steps = {after - before for before, after in pairwise(numbers)}
    return numbers == [0, 1, 2] or (len(numbers) > 3 and len(steps) == 1 and min(steps) > 0)


def _ragged(row: _Row, width: int) -> ValueError:
    return ValueError(
        f"line {row.line} has {count(len(row.cells), 'cell')} ({listing(row.cells)}) "
        f"where other rows have {width}"
    )


def _stack(rows: Iterable[_Row], width: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    cells = np.empty((most, width), TEXT)
    lines: list[int] = []
    for row in rows:
        if len(row.cells) != width:
            raise _ragged(row, width)
        cells[len(lines)] = row.cells
        lines.append(row.line)
    if not lines:
        raise ValueError("the file has a header but no rows of data")
    return cells[: len(lines)], np.array(lines)
