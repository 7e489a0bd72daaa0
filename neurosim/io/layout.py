"""Finding the table in a text file: its separator, its header and its rows."""

import csv
import os
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path
from statistics import median_low, mode
from typing import NamedTuple

import numpy as np

from neurosim.io.cells import count, find_decimal, is_missing, is_number, listing, option, quote

MAX_BYTES = 500_000_000
MAX_LINES = 5_000_000
MAX_CELLS = 100_000_000
MAX_COLUMNS = 100_000
HEADER_FIX = "give --header (header=True) or --no-header (header=False)"

_SAMPLE_ROWS = 200
_SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class Grid:
    """The data cells of a file as text, with the line on which each row starts."""

    cells: np.ndarray
    lines: np.ndarray
    names: list[str] | None
    decimal: str
    notes: list[str]


class _Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


def read_grid(
    path: str | os.PathLike,
    header: bool | None,
    separator: str | None,
    decimal: str | None,
    encoding: str,
) -> Grid:
    """Split a file into a rectangle of cells, working out each option that is None."""
    if header not in (None, True, False):
        raise ValueError(f"header must be True, False or None, not {header!r}")
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
    lines = _read_lines(Path(path), encoding)
    separator = _find_separator(lines) if separator is None else _check_separator(separator)
    rows = _split(lines, separator)
    sample = list(islice(rows, _SAMPLE_ROWS))
    if not sample:
        raise ValueError("the file is empty")

    width = _find_width(sample, separator)
    if width > MAX_COLUMNS or width * len(lines) > MAX_CELLS:
        raise ValueError(
            f"{count(len(lines), 'line')} of {count(width, 'column')} are beyond the limit of "
            f"{MAX_CELLS:,} cells or {MAX_COLUMNS:,} columns"
        )
    sample = [_fit(row, width, separator) for row in sample]
    heading, start = _find_header(sample, width, header)
    notes = []
    if skipped := [row for row in sample[:start] if row is not heading]:
        where = f"line{'s' * (len(skipped) > 1)} {listing([row.line for row in skipped])}"
        notes.append(f"skipped {where} above the data ({quote(' '.join(skipped[0].filled))})")

    body = chain(sample[start:], (_fit(row, width, separator) for row in rows))
    cells, line_numbers = _stack(body, width, len(lines))
    if decimal is None:
        decimal = find_decimal(cells, line_numbers, separator)
        if decimal == ",":
            notes.append("read commas as decimal marks")
    names = None
    if heading:
        names = [
            " ".join(name.split()) or f"unnamed {index}" for index, name in enumerate(heading.cells)
        ]
    return Grid(cells, line_numbers, names, decimal, notes)


def _read_lines(path: Path, encoding: str) -> list[str]:
    not_text = (
        f"this is not {encoding.removesuffix('-sig')} text: save it as CSV in UTF-8, or name its "
        f"encoding, such as {option('encoding', 'cp1252')} or utf-16"
    )
    if path.is_dir():
        raise ValueError("this is a folder, not a data file")
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise ValueError(f"{size:,} bytes are beyond the limit of {MAX_BYTES:,}")
        text = path.read_text(encoding)
    except OSError as error:
        raise ValueError(f"cannot read the file ({error.strerror})") from None
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}") from None
    except UnicodeError:
        raise ValueError(not_text) from None
    if (position := text.find("\0")) >= 0:
        line = text.count("\n", 0, position) + 1
        raise ValueError(f"line {line} has a NUL character, so {not_text}")
    if text.count("\n") > MAX_LINES:
        raise ValueError(f"the file is beyond the limit of {MAX_LINES:,} lines")
    return unicodedata.normalize("NFC", text).removeprefix("\ufeff").rstrip("\n").split("\n")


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
                for _, cells in _split([line[:2000]], separator):
                    total += (len(cells) > 1) * sum(map(len, filter(is_number, cells)))
        # Spaces also occur inside labels, so they must win clearly.
        return total / 2 if separator == " " else total

    scores = {separator: score(separator) for separator in "\t;,| "}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _split(lines: list[str], separator: str) -> Iterator[_Row]:
    """Yield the rows that are not empty, without the padding of their cells."""
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    start = 0
    try:
        for cells in reader:
            if reader.line_num > start + 1:
                # A stray quote would swallow the rows below it. Strict reading finds that, but
                # also refuses padding after a quote, so it is kept for rows of several lines.
                span = lines[start : reader.line_num]
                list(csv.reader(span, delimiter=separator, skipinitialspace=True, strict=True))
            if any(cells := list(map(str.strip, cells))):
                yield _Row(start + 1, cells)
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
        return _Row(row.line, row.filled)
    if row.cells[0] == "#" and not any(map(is_number, row.cells)):
        return _Row(row.line, row.cells[1:])  # The header of numpy.savetxt.
    return row if any(row.cells[width:]) else _Row(row.line, row.cells[:width])


def _find_header(sample: list[_Row], width: int, header: bool | None) -> tuple[_Row | None, int]:
    """Return the row of names, if any, and the position of the first row of data."""
    start = _find_data(sample, width)
    # Titles fill few cells, whereas names fill most; groups and units repeat themselves.
    candidates = [row for row in sample[:start] if len(row.cells) == width < 2 * len(row.filled)]
    if candidates and header is False:
        return None, sample.index(candidates[0])
    if candidates:
        # Between equals, an empty line below it marks the title.
        used = {row.line for row in sample}
        heading = max(candidates, key=lambda row: (len(set(row.filled)), row.line + 1 in used))
        below = sample.index(heading) + 1
        return heading, below + (start == below + 1 and _is_units(sample[below], sample[start:]))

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
    for position, row in enumerate(sample):
        if len(row.cells) != width:
            continue
        cells = [row.cells[index] for index in numeric if row.cells[index]]
        numbers = sum(map(is_number, cells))
        words = len(cells) - numbers - sum(map(is_missing, cells))
        complete = len(row.filled) >= median_low(len(each.filled) for each in typical or [row])
        if numbers > words or (cells and numbers == words and (complete or not words)):
            return position
    last = sample[-1]
    raise ValueError(f"found no rows of numbers: line {last.line} has {listing(last.cells)}")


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
    # NumPy's strings take a quarter of the memory of Python's.
    cells = np.empty((most, width), np.dtypes.StringDType())
    lines: list[int] = []
    for row in rows:
        if len(row.cells) != width:
            raise _ragged(row, width)
        cells[len(lines)] = row.cells
        lines.append(row.line)
    if not lines:
        raise ValueError("the file has a header but no rows of data")
    return cells[: len(lines)], np.array(lines)
