"""The rows of a text table. Its numbers are parsed in bulk, and their text is fetched on demand."""

import csv
import io
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from neurosim.data.cells import MISSING
from neurosim.data.contents import check_lines

_SPELLINGS = {case(word) for word in MISSING for case in (str.lower, str.upper)} | {"NaN", "None"}
_LONGEST_INDENT = 40
_MOST_PASSES = 8
_BLOCK = 1 << 20  # So many bytes are compared at a time, which keeps the results in the cache.


class Row(NamedTuple):
    """The cells of a row without their padding, and the lines that it takes, counted from 1."""

    line: int
    cells: list[str]
    place: int  # Among all rows, empty or not.
    last_line: int

    @property
    def filled(self) -> list[str]:
        """The cells that are not empty."""
        return [cell for cell in self.cells if cell]


@dataclass(frozen=True)
class Lines:
    """Text in UTF-8, with the offset of each line and then that of the end."""

    data: bytes
    starts: np.ndarray

    @classmethod
    def of_text(cls, text: str) -> "Lines":
        """Find the lines of a text, without the empty ones at its end."""
        if text.endswith("\n\n") or not text.endswith("\n"):
            text = text.rstrip("\n") + "\n"
        data = text.encode()
        ends, count = [np.zeros(1, int)], 0
        for start, block in _blocks(np.frombuffer(data, np.uint8)):
            ends.append(np.flatnonzero(block == ord("\n")) + (start + 1))
            check_lines(count := count + len(ends[-1]))
        return cls(data, np.concatenate(ends))

    @classmethod
    def of_rows(cls, rows: Iterable[list[str]]) -> "Lines":
        """Write rows between commas. Each counts as one line, whatever its cells hold."""
        lines = [_written(cells, ",") for cells in rows]
        return cls(b"".join(lines), np.cumsum([0, *map(len, lines)]))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, index: int) -> str:
        return self.data[self.starts[index] : self.starts[index + 1] - 1].decode()

    def __iter__(self) -> Iterator[str]:
        return map(self.__getitem__, range(len(self)))


def split(lines: Lines | list[str], separator: str, start: int = 0) -> Iterator[Row]:
    """Yield the rows from the line at `start` on."""

    def texts(first: int, stop: int) -> Iterator[str]:
        for index in range(first, stop):
            line = lines[index]
            yield (line.replace("\t", " ").strip() if separator == " " else line) + "\n"

    reader = csv.reader(texts(start, len(lines)), delimiter=separator, skipinitialspace=True)
    first = start
    try:
        for place, cells in enumerate(reader):
            if (stop := start + reader.line_num) > first + 1:
                # A stray quote would swallow the rows below it. Strict reading finds that, but
                # also refuses padding after a quote, so it is kept for rows of several lines.
                span = texts(first, stop)
                list(csv.reader(span, delimiter=separator, skipinitialspace=True, strict=True))
            yield Row(first + 1, list(map(str.strip, cells)), place, stop)
            first = stop
    except csv.Error as error:
        raise ValueError(
            f"line {first + 1} has an unclosed quote or an overlong cell ({error})"
        ) from None


class Body:
    """The rows of data of a table, each with the same number of cells.

    Parameters
    ----------
    lines : Lines
    first : int
        The index of the first line of data.
    separator : str
    width : int
    mend : callable
        Returns the `width` cells of a row that may have another number, or raises.

    Attributes
    ----------
    lines : ndarray
        The line on which each row starts.
    filled : ndarray of bool
        Which of the rows from the first on are not empty.
    """

    def __init__(
        self, lines: Lines, first: int, separator: str, width: int, mend: Callable[[Row], list[str]]
    ) -> None:
        self._width, self._separator = width, separator if separator.isascii() else ","
        self._split: dict[int, list[str]] = {}
        self._texts: dict[int, np.ndarray] = {}
        data = lines.data.replace(b"\t", b" ") if separator == " " else lines.data
        starts, sizes = lines.starts, np.diff(lines.starts)
        is_odd, hides = _survey(data, starts, separator, width)
        begins_row = np.ones(len(lines), bool)
        pieces: list[bytes | memoryview] = []
        view, done = memoryview(data), first
        for index in (np.flatnonzero(is_odd[first:]) + first).tolist():
            if index < done:
                continue
            if index > done or not pieces:
                rows = split(lines, separator, index)
            row = next(rows)
            text = _written(mend(row), self._separator) if any(row.cells) else b""
            pieces += [view[starts[done] : starts[index]], text]
            sizes[index], done = len(text), row.last_line
            begins_row[index + 1 : done] = False
        indexes = np.flatnonzero(begins_row[first:]) + first
        self.filled = sizes[indexes] > 0
        indexes = indexes[self.filled]
        if not len(indexes):
            raise ValueError("the file has a header but no rows of data")
        self.lines, self._may_hide = indexes + 1, (is_odd | hides)[indexes]
        data = b"".join([*pieces, view[starts[done] :]]) if pieces else data
        sizes = np.append(0, np.cumsum(sizes[indexes]))
        self._rows = Lines(data, sizes + (len(data) - sizes[-1]))

    def row(self, line: int) -> list[str]:
        """Return the cells of the row that starts on a line."""
        if line not in self._split:
            self._split[line] = self._cells(int(np.searchsorted(self.lines, line)))
        return self._split[line]

    def cells_with(self, mark: str) -> Iterator[tuple[str, int, int]]:
        """Yield each cell that has a character in it, with its row and its column."""
        is_quoted = mark == self._separator
        for row in np.flatnonzero(self._may_hide).tolist() if is_quoted else self._having(mark):
            for index, cell in enumerate(self._cells(row)):
                if mark in cell:
                    yield cell, row, index

    def columns(self, decimal: str, texts: Collection[int]) -> list[np.ndarray]:
        """Return each column as numbers with NaN for gaps, or else as text, as are the `texts`."""
        numeric = [index for index in range(self._width) if index not in texts]
        frame = self._parse(
            range(self._width),
            dtype=dict.fromkeys(texts, object),
            na_values=dict.fromkeys(numeric, _SPELLINGS),
            decimal=decimal,
        )
        columns = [frame[index].to_numpy() for index in range(self._width)]
        unparsed = [
            index
            for index in numeric
            if columns[index].dtype.kind not in "if" or not np.isfinite(columns[index]).any()
        ]
        self._read_texts(unparsed)
        return [self._texts.get(index, values) for index, values in enumerate(columns)]

    def text(self, index: int) -> np.ndarray:
        """Return the text of a column, which may have padding."""
        if index not in self._texts:  # Each pass splits all cells, so there must be few.
            self._read_texts([index] if len(self._texts) < _MOST_PASSES else range(self._width))
        return self._texts[index]

    def _read_texts(self, indexes: Collection[int]) -> None:
        if indexes:
            frame = self._parse(indexes, dtype=object, na_filter=False)
            self._texts |= {index: frame[index].to_numpy() for index in indexes}

    def _cells(self, row: int) -> list[str]:
        reader = csv.reader([self._rows[row]], delimiter=self._separator, skipinitialspace=True)
        return list(map(str.strip, next(reader)[: self._width]))

    def _having(self, mark: str) -> Iterator[int]:
        after, starts = 0, self._rows.starts
        while (position := self._rows.data.find(mark.encode(), starts[after])) >= 0:
            after = int(starts.searchsorted(position, "right"))
            yield after - 1

    def _parse(self, indexes: Iterable[int], **options: Any) -> Any:
        file = io.BytesIO(self._rows.data)
        file.seek(self._rows.starts[0])
        # It warns of a column that is only partly numbers, and from version 3.1 on, where it
        # always rounds correctly, of being asked to.
        with warnings.catch_warnings(action="ignore"):
            return pd.read_csv(
                file,
                sep=self._separator,
                names=range(self._width),
                usecols=list(indexes),
                index_col=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                float_precision="round_trip",
                **options,
            )


def _survey(
    data: bytes, starts: np.ndarray, separator: str, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """Tell which lines are odd, and which have a separator between quotes.

    A line is odd if it may be anything but one row of `width` cells, not all of them empty.
    """
    if not separator.isascii():  # pandas splits at single bytes.
        return np.ones(len(starts) - 1, bool), np.ones(len(starts) - 1, bool)
    characters, ends = np.frombuffer(data, np.uint8), starts[1:] - 1
    splits = _bits(characters[:-1], separator)
    if separator == " ":  # Only the last space of a run between two cells counts.
        splits &= ~(_bits(characters[1:], " ") | _bits(characters[1:], "\n"))
    hidden, is_odd = np.zeros(len(ends), int), np.diff(starts) > csv.field_size_limit()
    if b'"' in data:
        quotes = np.flatnonzero(characters == ord('"'))
        firsts = quotes.searchsorted(starts)
        is_unpaired = np.diff(firsts) % 2 == 1
        lines = np.repeat(np.arange(len(ends)), np.diff(firsts))
        quotes, lines = quotes[~is_unpaired[lines]], lines[~is_unpaired[lines]][::2]
        between = _count_before(splits, quotes[1::2]) - _count_before(splits, quotes[::2])
        hidden = np.bincount(lines, between, len(ends)).astype(int)
        # A quote within a cell, as in 5", opens nothing.
        is_stray = ~np.isin(characters[quotes[::2] - 1], list(f'{separator}"\n'.encode()))
        is_odd[lines[is_stray & (hidden[lines] > 0)]] = True
        is_odd |= is_unpaired
    counts = np.diff(_count_before(splits, starts)) - hidden
    if separator == " ":
        counts -= characters[starts[:-1]] == ord(" ")
    else:
        counts -= (counts == width) & (characters[ends - 1] == ord(separator))
    is_odd |= counts != width - 1

    is_content = np.array(
        [32 < code < 127 and chr(code) not in '"' + separator for code in range(256)]
    )
    empty = np.flatnonzero(~is_content[characters[starts[:-1]]])
    for offset in range(1, _LONGEST_INDENT):
        empty = empty[~is_content[characters[np.minimum(starts[empty] + offset, ends[empty])]]]
    is_odd[empty] = True
    return is_odd, hidden > 0


def _blocks(characters: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    for start in range(0, len(characters), _BLOCK):
        yield start, characters[start : start + _BLOCK]


def _bits(characters: np.ndarray, wanted: str) -> np.ndarray:
    """Tell which characters are the wanted one, in words of 64 bits with room for one more."""
    packed = np.zeros((len(characters) + 1) // 64 * 8 + 8, np.uint8)
    for start, block in _blocks(characters):
        bits = np.packbits(block == ord(wanted), bitorder="little")
        packed[start // 8 :][: len(bits)] = bits
    return packed.view("<u8")


def _count_before(words: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return how many bits are set before each position."""
    through = np.bitwise_count(words).cumsum(dtype=np.int64)
    word, bit = positions >> 6, (positions & 63).astype(np.uint8)
    return through[word] - np.bitwise_count(words[word] >> bit)


def _written(cells: list[str], separator: str) -> bytes:
    quoted = ('"' + cell.replace('"', '""') + '"' for cell in cells)
    return (separator.join(quoted) + "\n").encode()
