"""Finding the table in a text file or a sheet: its separator, its header and its rows."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise
from statistics import median_low, mode

import numpy as np

from neurosim.data.body import Body, Lines, Row, split
from neurosim.data.cell_grid import Grid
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
_STAMP = r"^(\[[^\]\n]*\d:\d\d:\d\d[^\]\n]*\]:?+|([-\d]+ )?\d+:\d\d:[\d.,:]++{}) *+(?![,;\t])"
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_UNIT = re.compile(
    r"[(\[].*[)\]]|[-–%°].?|\S+/\S+|[kMGmcµμun]?(m[23²³]?|g|s|V|A|W|N|Pa|Hz|l|L|Ohm|Ω|bar)"
    r"|dBm?|deg ?[CF]?|rad|rpm|ppm|psi|min|sec|in|ft|lbs?|K|LSB"
    r"|(?i:units?|volts?|seconds?|counts|(u?int|float)\d*|double|str(ing)?|text|numeric)"
)


def text_grid(text: str, reading: Reading) -> Grid:
    """Split text into a rectangle of cells, working out each option that is None."""
    lines = Lines.of_text(_COLOUR.sub("", text) if "\x1b" in text else text)
    long = np.flatnonzero(np.diff(lines.starts) > MAX_LINE_LENGTH).tolist()  # In bytes.
    if any(len(lines[index]) > MAX_LINE_LENGTH for index in long):
        raise ValueError(f"a line is beyond the limit of {MAX_LINE_LENGTH:,} characters")
    _refuse_other_formats(lines)
    given = None if reading.separator is None else _check_separator(reading.separator)
    lines, notes = _without_framing(lines, given)
    grid = _grid(lines, given or _find_separator(lines), reading)
    return replace(grid, notes=notes + grid.notes)


def sheet_grid(rows: list[list[str]], stored: np.ndarray, reading: Reading) -> Grid:
    """Find the table among the cells of a sheet, of which those that are numbers are `stored`."""
    return _grid(Lines.of_rows(rows), ",", reading, stored)


def _without_framing(lines: Lines, separator: str | None) -> tuple[Lines, list[str]]:
    """Take off what stands around most lines and would cling to their first or last reading."""
    sample = list(islice(filter(str.strip, lines), _SAMPLE_ROWS))
    notes = []
    # Without an arrow or a known separator, "14:02:11 1,5" may well be a time and one reading.
    stamp = re.compile(_STAMP.format(r"( *-?>| (?=-?\d))" if separator == "," else r" *-?>"), re.M)
    if sum(bool(stamp.match(line)) for line in sample) * 2 > len(sample):
        bare = (stamp.sub("", line) for line in lines)
        if (separator or _find_separator(bare)) != " ":  # Between spaces, a stamp is a column.
            lines = Lines.of_text(stamp.sub("", lines.data.decode()))
            notes.append("left out the time stamp before each line")
    ended = sum(line.rstrip().endswith(";") and line.count(";") == 1 for line in sample)
    if separator != ";" and ended * 2 > len(sample):
        lines = Lines.of_text(re.sub(r";[^\S\n]*\n", "\n", lines.data.decode()))
        notes.append("left out the semicolon that ends each line")
    return lines, notes


def _grid(lines: Lines, separator: str, reading: Reading, stored: np.ndarray | None = None) -> Grid:
    header, decimal = reading.header, reading.decimal
    sample = []
    for row in islice((row for row in split(lines, separator) if any(row.cells)), _SAMPLE_ROWS):
        check_shape(1, len(row.filled))
        sample.append(row)
    if not sample:
        raise ValueError("the file is empty")

    width = _find_width(sample, separator)
    check_shape(len(lines), width)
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

    def mend(row: Row) -> list[str]:
        if len((row := _fit(row, width, separator)).cells) != width:
            raise _ragged(row, width)
        return row.cells

    above = heading or (sample[start - 1] if start else None)
    body = Body(lines, sample[start - 1].last_line if start else 0, separator, width, mend)
    # The rows between the header and the data, such as units, count as rows that were left out.
    between = sample[start - 1].place - above.place if above else 0
    filled = np.append(np.zeros(between, bool), body.filled)
    if stored is not None:
        stored = stored[body.lines - 1, :width]
        if radixes:  # A sheet takes the hexadecimal word 10 for ten.
            stored[stored % 1 == 0] = np.nan
    if decimal is None:
        decimal = find_decimal(partial(_written_with, body, stored), separator)
        if decimal == ",":
            if separator == " " and not heading and reading.separator is None:
                _check_lone_comma(sample[start])
            notes.append("read commas as decimal marks")
    # A capture's words and a sheet's merged cells are rewritten, so those are all read as text.
    texts = _likely_labels([mend(row) for row in sample[start:]])
    columns = body.columns(decimal, range(width) if radixes or stored is not None else texts)
    if radixes:
        convert_words(columns, body.lines, radixes.cells)
        notes.insert(bool(skipped), f"read each column in the radix that line {radixes.line} gives")
    names = None
    if heading:
        names = [
            " ".join(name.split()) or f"unnamed {index}" for index, name in enumerate(heading.cells)
        ]
    return Grid(columns, body.lines, names, decimal, notes, filled, stored=stored, body=body)


def _written_with(body: Body, stored: np.ndarray | None, mark: str) -> Iterator[tuple[str, int]]:
    """Yield the cells that have a mark, and their lines, but for a sheet's own numbers."""
    for cell, row, index in body.cells_with(mark):
        if stored is None or np.isnan(stored[row, index]):
            yield cell, body.lines[row]


def _likely_labels(sample: list[list[str]]) -> list[int]:
    """Return the columns whose text will be asked for, which saves parsing them twice."""
    width = len(sample[0])
    return [
        index
        for index, cells in enumerate(map(set, zip(*sample, strict=True)))
        if not any(map(is_number, cells))
        or (len(cells) * 4 < len(sample) and index in (0, width - 2, width - 1))
    ]


def _check_lone_comma(row: Row) -> None:
    """Doubt a line such as ``ADC: 484,52``, whose comma may part two readings."""
    *before, last = row.cells
    if before and ":" in "".join(before) and not any(map(is_number, before)):
        raise ValueError(
            f"{quote(last)} on line {row.line} may be two readings or one: give "
            f"{option('separator', ',')} for two, or {option('decimal', ',')} for one"
        )


def _refuse_other_formats(lines: Lines) -> None:
    """Name a format that would pass for a table with titles or with columns of text."""
    sample = [line[:2000].strip() for line in islice(lines, _SAMPLE_ROWS) if line[:1] not in "#%"]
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


def _find_separator(lines: Iterable[str]) -> str:
    """Choose the separator that leaves the most text as numbers."""
    sample = list(islice(filter(str.strip, lines), _SAMPLE_ROWS))

    def score(separator: str) -> float:
        total = 0
        for line in sample:
            with suppress(ValueError):
                for _, cells, *_ in split([line[:2000]], separator):
                    total += sum(map(len, filter(is_number, cells))) if len(cells) > 1 else 0
        # Spaces also occur inside labels, so they must win clearly.
        return total / 2 if separator == " " else total

    scores = {separator: score(separator) for separator in "\t;,| "}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _typical(sample: list[Row]) -> list[Row]:
    """Return rows from far enough down to be data rather than titles."""
    return sample[len(sample) // 2 :][:30]


def _find_width(sample: list[Row], separator: str) -> int:
    widths = [len(row.cells) for row in _typical(sample)]
    filled = {len(row.filled) for row in _typical(sample)}
    if separator == "\t" and len(set(widths)) > 1 and len(filled) == 1:
        return filled.pop()  # Runs of tabs line up the columns.
    width = mode(widths)
    while width > 1 and not any(any(row.cells[width - 1 : width]) for row in sample):
        width -= 1
    return width


def _fit(row: Row, width: int, separator: str) -> Row:
    """Take from a long row the cells that hold nothing."""
    if len(row.cells) <= width:
        return row
    if separator == "\t" and len(row.filled) == width:
        return row._replace(cells=row.filled)
    if row.cells[0] == "#" and not any(map(is_number, row.cells)):
        return row._replace(cells=row.cells[1:])  # The header of numpy.savetxt.
    return row if any(row.cells[width:]) else row._replace(cells=row.cells[:width])


def _find_header(sample: list[Row], width: int, header: bool | None) -> tuple[Row | None, int]:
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


def _find_data(sample: list[Row], width: int) -> int:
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


def _is_below_names(row: Row, above: Row, data: list[Row]) -> bool:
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


def _is_units(row: Row, data: list[Row]) -> bool:
    """Tell a row of units from a spoilt row of data, which has a number or a known label."""
    seen = {cell for each in data for cell in each.filled}
    return not any(is_number(cell) or cell in seen for cell in row.filled)


def _counts_up(row: Row) -> bool:
    """Tell whether a row runs like 0, 1, 2 or 400, 410, 420, 430, as numbered columns do."""
    numbers = [float(cell) for cell in row.cells if cell.isdecimal()]
    if len(numbers) < len(row.filled) - 1:
        return False
    steps = {after - before for before, after in pairwise(numbers)}
    return numbers == [0, 1, 2] or (len(numbers) > 3 and len(steps) == 1 and min(steps) > 0)


def _ragged(row: Row, width: int) -> ValueError:
    return ValueError(
        f"line {row.line} has {count(len(row.cells), 'cell')} ({listing(row.cells)}) "
        f"where other rows have {width}"
    )
