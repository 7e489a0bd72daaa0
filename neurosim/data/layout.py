"""Finding the table in a text file or a sheet: its separator, its width and its rows."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from statistics import mode

import numpy as np

from neurosim.data.body import Body, Lines, Row, split
from neurosim.data.cell_grid import CellGrid
from neurosim.data.cells import find_decimal, is_number
from neurosim.data.contents import MAX_LINE_LENGTH, check_shape
from neurosim.data.header import find_header, typical_rows, wrong_width
from neurosim.data.messages import first_few, option, quote
from neurosim.data.options import ReadOptions
from neurosim.data.radix import convert_to_decimal

# The layout is decided from this many of the first rows, and from this much of each line.
_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 2000

_SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_LIBSVM_ROW = re.compile(r"[-+]?\d[\d.,]*(\s+qid:\d+)?(\s+\d+:[-+.\deE]+)+\s*(#.*)?")
# What a serial terminal puts before each line, as in "14:02:11.003 -> " or "[14:02:11] ". The
# braces take the pattern for what must follow a time without brackets.
_STAMP = r"^(\[[^\]\n]*\d:\d\d:\d\d[^\]\n]*\]:?+|([-\d]+ )?\d+:\d\d:[\d.,:]++{}) *+(?![,;\t])"
_ARROW, _ARROW_OR_SPACE = r" *-?>", r"( *-?>| (?=-?\d))"
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def text_grid(text: str, options: ReadOptions) -> CellGrid:
    """Split text into a rectangle of cells, working out each option that is None."""
    lines = Lines.of_text(_COLOUR.sub("", text) if "\x1b" in text else text)
    long_in_bytes = np.flatnonzero(np.diff(lines.starts) > MAX_LINE_LENGTH).tolist()
    if any(len(lines[index]) > MAX_LINE_LENGTH for index in long_in_bytes):
        raise ValueError(f"a line is beyond the limit of {MAX_LINE_LENGTH:,} characters")
    _refuse_other_formats(lines)
    given = None if options.separator is None else _check_separator(options.separator)
    lines, notes = _without_framing(lines, given)
    grid = _grid(lines, given or _find_separator(lines), options)
    return replace(grid, notes=notes + grid.notes)


def sheet_grid(rows: list[list[str]], numbers: np.ndarray, options: ReadOptions) -> CellGrid:
    """Find the table in a sheet, from each cell's text, and its value if it is a number."""
    return _grid(Lines.of_rows(rows), ",", options, numbers)


def _without_framing(lines: Lines, separator: str | None) -> tuple[Lines, list[str]]:
    """Take off a time stamp before most lines, and a semicolon after them. Return notes of that."""
    sample = _first_lines(lines)
    notes = []
    # Without an arrow or a known separator, "14:02:11 1,5" may well be a time and one reading.
    stamp = re.compile(_STAMP.format(_ARROW_OR_SPACE if separator == "," else _ARROW), re.M)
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


def _grid(
    lines: Lines, separator: str, options: ReadOptions, sheet_numbers: np.ndarray | None = None
) -> CellGrid:
    """Find the header and the decimal mark of lines with a known separator, and parse them."""
    sample, width = _first_rows(lines, separator)
    names, start, radixes = find_header(sample, width, options.header)
    notes = []
    if skipped := [row for row in sample[:start] if row not in (names, radixes)]:
        where = (
            f"{'line' if len(skipped) == 1 else 'lines'} {first_few([row.line for row in skipped])}"
        )
        notes.append(f"skipped {where} above the data ({quote(' '.join(skipped[0].filled))})")
    if radixes:
        notes.append(f"read each column in the radix that line {radixes.line} gives")

    mend = partial(_cells_of, width=width, separator=separator)
    last_above = sample[start - 1] if start else None
    body = Body(lines, last_above.last_line if last_above else 0, separator, width, mend)
    # The rows between the header and the data, such as units, count as rows that were left out.
    between = last_above.place - names.place if last_above and names else 0
    filled = np.append(np.zeros(between, bool), body.filled)
    if sheet_numbers is not None:
        sheet_numbers = sheet_numbers[body.lines - 1, :width]
        if radixes:  # A sheet stores the hexadecimal 10 as ten, so use its text.
            sheet_numbers[sheet_numbers % 1 == 0] = np.nan

    decimal = options.decimal
    if decimal is None:
        decimal = find_decimal(partial(_text_cells_with, body, sheet_numbers), separator)
        if decimal == ",":
            if separator == " " and not names and options.separator is None:
                _check_lone_comma(sample[start])
            notes.append("read commas as decimal marks")

    text_columns = _likely_labels([mend(row) for row in sample[start:]])
    if radixes or sheet_numbers is not None:  # Cells in a radix, or merged ones, are rewritten.
        text_columns = list(range(width))
    columns = body.columns(decimal, set(text_columns))
    if radixes:
        convert_to_decimal(columns, body.lines, radixes.cells)
    return CellGrid(
        columns,
        body.lines,
        _column_names(names) if names else None,
        decimal,
        notes,
        filled,
        sheet_numbers=sheet_numbers,
        body=body,
    )


def _first_lines(lines: Iterable[str]) -> list[str]:
    """Return the first lines that are not blank."""
    return list(islice(filter(str.strip, lines), _SAMPLE_ROWS))


def _first_rows(lines: Lines, separator: str) -> tuple[list[Row], int]:
    """Return the first rows that are not empty, and the number of columns that they show."""
    sample = []
    for row in islice((row for row in split(lines, separator) if any(row.cells)), _SAMPLE_ROWS):
        check_shape(1, len(row.filled))
        sample.append(row)
    if not sample:
        raise ValueError("the file is empty")
    width = _find_width(sample, separator)
    check_shape(len(lines), width)
    return [_without_spare_cells(row, width, separator) for row in sample], width


def _column_names(row: Row) -> list[str]:
    """Return the names in a header, with one made up for each empty cell."""
    return [" ".join(name.split()) or f"unnamed {index}" for index, name in enumerate(row.cells)]


def _text_cells_with(
    body: Body, sheet_numbers: np.ndarray | None, mark: str
) -> Iterator[tuple[str, int]]:
    """Yield each cell that contains a mark, with its line. Skip what a sheet stores as a number."""
    for cell, row, index in body.cells_with(mark):
        if sheet_numbers is None or np.isnan(sheet_numbers[row, index]):
            yield cell, body.lines[row]


def _likely_labels(sample: list[list[str]]) -> list[int]:
    """Return the columns whose text will probably be needed, which saves parsing them twice."""
    width = len(sample[0])
    return [
        index
        for index, cells in enumerate(map(set, zip(*sample, strict=True)))
        if not any(map(is_number, cells))
        or (len(cells) * 4 < len(sample) and index in (0, width - 2, width - 1))
    ]


def _check_lone_comma(row: Row) -> None:
    """Refuse a line such as ``ADC: 484,52``, whose comma may separate two readings."""
    *before, last = row.cells
    if before and ":" in "".join(before) and not any(map(is_number, before)):
        raise ValueError(
            f"{quote(last)} on line {row.line} may be two readings or one: give "
            f"{option('separator', ',')} for two, or {option('decimal', ',')} for one"
        )


def _refuse_other_formats(lines: Lines) -> None:
    """Refuse ARFF and LIBSVM text, which would pass for a table with titles or with words."""
    uncommented = (line for line in islice(lines, _SAMPLE_ROWS) if line[:1] not in "#%")
    sample = [line[:_SAMPLE_CHARACTERS].strip() for line in uncommented]
    if any(line.lower().startswith(("@relation", "@attribute")) for line in sample):
        raise ValueError("this is an ARFF file: end its name in .arff")
    # A long line may have been cut in the middle of its last pair.
    may_be_cut = _SAMPLE_CHARACTERS - 100
    whole = (line.rpartition(" ")[0] if len(line) > may_be_cut else line for line in sample)
    if sum(bool(_LIBSVM_ROW.fullmatch(line)) for line in whole) * 2 > len(sample):
        raise ValueError("this is a LIBSVM file: end its name in .libsvm")


def _check_separator(separator: str) -> str:
    """Return the character that the option ``separator`` means."""
    separator = _SEPARATOR_NAMES.get(separator, separator)
    if not isinstance(separator, str) or len(separator) != 1 or separator in '"\r\n':
        raise ValueError(f"separator must be one character, 'tab' or 'space', not {separator!r}")
    return separator


def _find_separator(lines: Iterable[str]) -> str:
    """Choose the separator that leaves the most characters in cells that are numbers."""
    sample = _first_lines(lines)

    def score(separator: str) -> float:
        total = 0
        for line in sample:
            with suppress(ValueError):
                for row in split([line[:_SAMPLE_CHARACTERS]], separator):
                    if len(row.cells) > 1:
                        total += sum(map(len, filter(is_number, row.cells)))
        # Spaces also occur inside labels, so they must win clearly.
        return total / 2 if separator == " " else total

    scores = {separator: score(separator) for separator in "\t;,| "}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _find_width(sample: list[Row], separator: str) -> int:
    """Return the usual number of cells in a row, without last columns that are always empty."""
    widths = [len(row.cells) for row in typical_rows(sample)]
    filled = {len(row.filled) for row in typical_rows(sample)}
    if separator == "\t" and len(set(widths)) > 1 and len(filled) == 1:
        return filled.pop()  # Runs of tabs line up the columns.
    width = mode(widths)
    while width > 1 and not any(len(row.cells) >= width and row.cells[width - 1] for row in sample):
        width -= 1
    return width


def _without_spare_cells(row: Row, width: int, separator: str) -> Row:
    """Return a row that is too long without the cells that hold no data, if there are such."""
    if len(row.cells) <= width:
        return row
    if separator == "\t" and len(row.filled) == width:
        return row._replace(cells=row.filled)
    if row.cells[0] == "#" and not any(map(is_number, row.cells)):
        return row._replace(cells=row.cells[1:])  # The header of numpy.savetxt.
    return row if any(row.cells[width:]) else row._replace(cells=row.cells[:width])


def _cells_of(row: Row, width: int, separator: str) -> list[str]:
    """Return the `width` cells of a row of data, or refuse a row that has more or fewer."""
    row = _without_spare_cells(row, width, separator)
    if len(row.cells) != width:
        raise wrong_width(row, width)
    return row.cells
