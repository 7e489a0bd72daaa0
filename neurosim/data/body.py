"""The rows of a text table, parsed quickly.

pandas parses the numbers of all rows at once, but it would pad or misread a row with too few or too
many cells. So a fast survey first finds the *odd* lines. Only those are split in Python, and mended
or refused. The text of a numeric column is fetched only if someone asks for it.
"""

import csv
import io
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from neurosim.data.cells import MISSING
from neurosim.data.contents import check_lines

_MISSING_SPELLINGS = {case(word) for word in MISSING for case in (str.lower, str.upper)} | {
    "NaN",
    "None",
}
_LONGEST_INDENT = 40  # A line without content in this many characters may be empty, so it is odd.
_MOST_SINGLE_COLUMNS = 8  # After fetching the text of this many columns, fetch that of all.
_BLOCK = 1 << 20  # This many bytes are compared at a time, which keeps the results in the cache.


class Row(NamedTuple):
    """The cells of a row without their padding, and the lines that it takes, counted from 1."""

    line: int
    cells: list[str]
    place: int  # The row's position among all rows, empty or not.
    last_line: int

    @property
    def filled(self) -> list[str]:
        """The cells that are not empty."""
        return [cell for cell in self.cells if cell]


@dataclass(frozen=True)
class Lines:
    """A text as UTF-8 bytes, with the offset of each line's start and then that of the end."""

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
            count += len(ends[-1])
            check_lines(count)
        return cls(data, np.concatenate(ends))

    @classmethod
    def of_rows(cls, rows: Iterable[list[str]]) -> "Lines":
        """Write rows as CSV. Each counts as one line, even if a cell holds a line break."""
        lines = [_quoted_line(cells, ",") for cells in rows]
        return cls(b"".join(lines), np.cumsum([0, *map(len, lines)]))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, index: int) -> str:
        return self.data[self.starts[index] : self.starts[index + 1] - 1].decode()

    def __iter__(self) -> Iterator[str]:
        return map(self.__getitem__, range(len(self)))


def split(lines: Lines | list[str], separator: str, start: int = 0) -> Iterator[Row]:
    """Split the lines from index `start` on into rows of cells. A quoted cell may span lines."""

    def texts(first: int, stop: int) -> Iterator[str]:
        for index in range(first, stop):
            line = lines[index]
            yield (line.replace("\t", " ").strip() if separator == " " else line) + "\n"

    reader = csv.reader(texts(start, len(lines)), delimiter=separator, skipinitialspace=True)
    first = start
    try:
        for place, cells in enumerate(reader):
            stop = start + reader.line_num
            if stop > first + 1:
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
        All lines of the file.
    first : int
        The index of the first line of data.
    separator : str
        The character between two cells. A space stands for any run of white space.
    width : int
        How many cells each row has.
    mend : callable
        Returns the `width` cells of a row that may have more or fewer, or raises an error.

    Attributes
    ----------
    lines : ndarray
        The line on which each row starts, counted from 1.
    filled : ndarray of bool
        For each row from the first on, whether it has any content. Empty rows are left out.
    """

    def __init__(
        self, lines: Lines, first: int, separator: str, width: int, mend: Callable[[Row], list[str]]
    ) -> None:
        self._width = width
        self._separator = separator if separator.isascii() else ","
        self._split_rows: dict[int, list[str]] = {}
        self._texts: dict[int, np.ndarray] = {}
        data = lines.data.replace(b"\t", b" ") if separator == " " else lines.data
        starts, sizes = lines.starts, np.diff(lines.starts)
        is_odd, quotes_separator = _survey(data, starts, separator, width)

        # Replace each odd row by its mended text, and keep the bytes between them as they are.
        begins_row = np.ones(len(lines), bool)
        pieces: list[bytes | memoryview] = []
        view, done = memoryview(data), first
        for index in (np.flatnonzero(is_odd[first:]) + first).tolist():
            if index < done:  # This line continues a quoted cell of the row before.
                continue
            if index > done or not pieces:  # Consecutive odd rows share one reader.
                rows = split(lines, separator, index)
            row = next(rows)
            text = _quoted_line(mend(row), self._separator) if any(row.cells) else b""
            pieces += [view[starts[done] : starts[index]], text]
            sizes[index], done = len(text), row.last_line
            begins_row[index + 1 : done] = False
        if pieces:
            data = b"".join([*pieces, view[starts[done] :]])

        indexes = np.flatnonzero(begins_row[first:]) + first
        self.filled = sizes[indexes] > 0
        indexes = indexes[self.filled]
        if not len(indexes):
            raise ValueError("the file has a header but no rows of data")
        self.lines = indexes + 1
        self._may_quote_separator = (is_odd | quotes_separator)[indexes]
        offsets = np.append(0, np.cumsum(sizes[indexes]))
        self._rows = Lines(data, offsets + (len(data) - offsets[-1]))  # The rows end with the data.

    def row(self, line: int) -> list[str]:
        """Return the cells of the row that starts on a line."""
        if line not in self._split_rows:
            self._split_rows[line] = self._cells(int(np.searchsorted(self.lines, line)))
        return self._split_rows[line]

    def cells_with(self, mark: str) -> Iterator[tuple[str, int, int]]:
        """Yield each cell that contains the character `mark`, with its row and its column."""
        rows: Iterable[int]
        if mark == self._separator:
            rows = np.flatnonzero(self._may_quote_separator).tolist()
        else:
            rows = self._rows_containing(mark)
        for row in rows:
            for index, cell in enumerate(self._cells(row)):
                if mark in cell:
                    yield cell, row, index

    def columns(self, decimal: str, texts: Collection[int]) -> list[np.ndarray]:
        """Return each column as numbers with NaN for gaps, if it can be, and else as text.

        The columns in `texts` are returned as text in any case.
        """
        numeric = [index for index in range(self._width) if index not in texts]
        frame = self._parse(
            range(self._width),
            dtype=dict.fromkeys(texts, object),
            na_values=dict.fromkeys(numeric, _MISSING_SPELLINGS),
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
            self._read_texts(
                [index] if len(self._texts) < _MOST_SINGLE_COLUMNS else range(self._width)
            )
        return self._texts[index]

    def _read_texts(self, indexes: Collection[int]) -> None:
        """Fetch and keep the text of some columns, in one pass over all rows."""
        if indexes:
            frame = self._parse(indexes, dtype=object, na_filter=False)
            self._texts |= {index: frame[index].to_numpy() for index in indexes}

    def _cells(self, row: int) -> list[str]:
        """Split one row into its cells."""
        reader = csv.reader([self._rows[row]], delimiter=self._separator, skipinitialspace=True)
        return list(map(str.strip, next(reader)[: self._width]))

    def _rows_containing(self, mark: str) -> Iterator[int]:
        """Yield the index of each row in which a character occurs."""
        after, starts = 0, self._rows.starts
        while (position := self._rows.data.find(mark.encode(), starts[after])) >= 0:
            after = int(starts.searchsorted(position, "right"))
            yield after - 1

    def _parse(self, indexes: Iterable[int], **options: object) -> pd.DataFrame:
        """Let pandas parse some columns, and return its data frame."""
        file = io.BytesIO(self._rows.data)
        file.seek(self._rows.starts[0])
        # pandas warns of a column that is only partly numbers. From version 3.1 on it always rounds
        # correctly, and also warns of float_precision.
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
    if not separator.isascii():  # pandas splits at single bytes, so every line is rewritten.
        return np.ones(len(starts) - 1, bool), np.ones(len(starts) - 1, bool)
    characters, ends = np.frombuffer(data, np.uint8), starts[1:] - 1
    separators = _bit_mask(characters[:-1], separator)
    if separator == " ":  # Only the last space of a run between two cells counts.
        separators &= ~(_bit_mask(characters[1:], " ") | _bit_mask(characters[1:], "\n"))
    is_odd = np.diff(starts) > csv.field_size_limit()
    quoted = np.zeros(len(ends), int)
    if b'"' in data:
        quoted, has_odd_quotes = _quoted_separators(characters, starts, separators, separator)
        is_odd |= has_odd_quotes
    counts = np.diff(_count_before(separators, starts)) - quoted
    if separator == " ":  # An indent separates nothing.
        counts -= characters[starts[:-1]] == ord(" ")
    else:  # Nor does one more separator at the end of a line.
        counts -= (counts == width) & (characters[ends - 1] == ord(separator))
    is_odd |= counts != width - 1
    is_odd[_maybe_empty_lines(characters, starts, separator)] = True
    return is_odd, quoted > 0


def _quoted_separators(
    characters: np.ndarray, starts: np.ndarray, separators: np.ndarray, separator: str
) -> tuple[np.ndarray, np.ndarray]:
    """Count each line's separators between quotes, and tell which lines defy such a count."""
    line_count = len(starts) - 1
    quotes = np.flatnonzero(characters == ord('"'))
    quotes_per_line = np.diff(quotes.searchsorted(starts))
    is_odd = quotes_per_line % 2 == 1
    line_of_quote = np.repeat(np.arange(line_count), quotes_per_line)
    is_paired = ~is_odd[line_of_quote]
    paired, line_of_pair = quotes[is_paired], line_of_quote[is_paired][::2]
    opening, closing = paired[::2], paired[1::2]
    between = _count_before(separators, closing) - _count_before(separators, opening)
    quoted = np.bincount(line_of_pair, between, line_count).astype(int)
    # A quote within a cell, as in 5", opens nothing.
    is_stray = ~np.isin(characters[opening - 1], list(f'{separator}"\n'.encode()))
    is_odd[line_of_pair[is_stray & (quoted[line_of_pair] > 0)]] = True
    return quoted, is_odd


def _maybe_empty_lines(characters: np.ndarray, starts: np.ndarray, separator: str) -> np.ndarray:
    """Return the lines whose start has no printable ASCII other than quotes and separators."""
    is_content = np.zeros(256, bool)
    is_content[ord("!") : ord("~") + 1] = True
    is_content[[ord('"'), ord(separator)]] = False
    ends = starts[1:] - 1
    empty = np.flatnonzero(~is_content[characters[starts[:-1]]])
    for offset in range(1, _LONGEST_INDENT):
        positions = np.minimum(starts[empty] + offset, ends[empty])
        empty = empty[~is_content[characters[positions]]]
    return empty


def _blocks(characters: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the characters a block at a time, each with the offset of its start."""
    for start in range(0, len(characters), _BLOCK):
        yield start, characters[start : start + _BLOCK]


def _bit_mask(characters: np.ndarray, wanted: str) -> np.ndarray:
    """Return a bit for each character, set if it is the `wanted` one, in 64-bit words.

    There is room for one more bit, so that `_count_before` can be asked about the end.
    """
    packed = np.zeros((len(characters) + 1) // 64 * 8 + 8, np.uint8)
    for start, block in _blocks(characters):
        bits = np.packbits(block == ord(wanted), bitorder="little")
        packed[start // 8 :][: len(bits)] = bits
    return packed.view("<u8")


def _count_before(words: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return how many bits of a `_bit_mask` are set before each position."""
    through = np.bitwise_count(words).cumsum(dtype=np.int64)
    word, bit = positions >> 6, (positions & 63).astype(np.uint8)
    return through[word] - np.bitwise_count(words[word] >> bit)


def _quoted_line(cells: list[str], separator: str) -> bytes:
    """Write cells as a line of CSV, each in quotes."""
    quoted = ('"' + cell.replace('"', '""') + '"' for cell in cells)
    return (separator.join(quoted) + "\n").encode()
