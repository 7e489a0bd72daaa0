"""What a column holds: measurements, classes, ids or times."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from neurosim.data.cell_grid import CellGrid
from neurosim.data.cells import (
    BLANK,
    NO_VALUE,
    fold,
    is_missing,
    is_number,
    name_words,
    patterns_of,
    to_numbers,
)
from neurosim.data.clocks import DATE, is_clock, is_restarting_counter, names_a_clock
from neurosim.data.messages import first_few, option, quote
from neurosim.sentences import counted

_FEW_CLASSES = 30
"""A column with more different numbers than this is taken as classes only if it is named."""
_ROWS_TO_JUDGE_IDS = 20
_MOSTLY_DISTINCT = 0.8
_SMALLEST_SERIAL_NUMBER = 100_000
_MOST_NAMED_IN_A_FIX = 8
_ID_NAME = re.compile(
    r"(?i:#|no\.?|nr\.?|idx|index|row([ _]?number)?|unnamed:? 0|key|serial([ _]?(no\.?|number))?)"
)
_GROUP_NAME = re.compile(r"(subject|patient|participant|session|record)( (no|nr|number))?")
_SERIAL_NAME = re.compile(r"(?i).*(code|number|\bno\.?|key|serial|sample|patient|record)")
_TRUTHS = {"true": 1.0, "false": 0.0}
# A number with a name, a unit or a bracket, as in "x=3", "12.5 mV" or "[7". "S1" is a name.
_WRAPPED = re.compile(
    r"(\D*[:=] *|[(\[{$€£] *|)"
    r"([-+−]?[.,]?\d(?:[.,]?\d)*+(?:[eE][-+]?\d+)?)(?![-._])(\D*|\D*[/^]\D*\d)"
)
# Dates and times of day, whose digits are no readings.
_DATE_OR_TIME = re.compile(
    r"\d+[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d+T?|\d{4}-\d\d\b|[-+]?\d+:\d\d(:\d\d)?(\.\d+)?"
)
_NUMBER_IN_TEXT = re.compile(r"(?<!\w)(?<!\w-)\d|\d[.,]\d")


@dataclass(eq=False)
class Column:
    """One column of a grid, which works out what it holds only when asked.

    A *word* is a cell that is neither a finite number nor missing. Methods that ask about every
    cell return a mask with an entry for each row.
    """

    grid: CellGrid
    index: int

    def __str__(self) -> str:
        return f"column {self.index if self.name is None else quote(self.name)}"

    @property
    def name(self) -> str | None:
        """The name in the header, if there is a header."""
        return self.grid.names[self.index] if self.grid.names else None

    @property
    def key(self) -> str | int:
        """The name or index that means this column, and no other, in an option like ``--drop``."""
        names = self.grid.names or []
        if self.name and names.count(self.name) == 1 and self.name != f"unnamed {self.index}":
            return self.name
        # An index that is also a column's name would be taken for the name, so count from the end.
        return self.index - len(names) if str(self.index) in names else self.index

    @property
    def is_parsed(self) -> bool:
        """Whether the grid holds the column as numbers, so that its text takes time to get."""
        return self.grid.columns[self.index].dtype != object

    @cached_property
    def _factorized(self) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's index among the distinct texts, and those texts without padding."""
        values, body = self.grid.columns[self.index], self.grid.body
        if self.is_parsed and body:
            values = body.text(self.index)[np.isin(body.lines, self.grid.lines)]
        elif self.is_parsed:
            exact = {"i": np.int64, "u": np.uint64, "b": np.uint8}
            values = values.astype(exact.get(values.dtype.kind, np.float64))
        indexes, distinct = pd.factorize(values, use_na_sentinel=values.dtype == object)
        texts = np.fromiter(map(str.strip, map(str, distinct.tolist())), object)
        if (texts != distinct).any():  # Cells that differ only in their padding are the same.
            merged, texts = pd.factorize(texts)
            indexes = merged[indexes]
        return indexes, texts

    @cached_property
    def cells(self) -> np.ndarray:
        """The text of the cells, without padding."""
        indexes, texts = self._factorized
        return texts[indexes]

    def cell(self, row: int) -> str:
        """Return the text of one cell."""
        if self.is_parsed and self.grid.body:
            return self.grid.body.row(self.grid.lines[row])[self.index]
        return self.texts[self.text_indexes[row]]

    @property
    def text_indexes(self) -> np.ndarray:
        """For each cell, the index of its text in `texts`."""
        return self._factorized[0]

    @cached_property
    def texts(self) -> list[str]:
        """The distinct texts of the cells, in the order in which they first occur."""
        return self._factorized[1].tolist()

    @cached_property
    def _patterns(self) -> tuple[np.ndarray, list[str]]:
        """For each of the `texts` the index of its pattern, and the distinct patterns."""
        return patterns_of(self.texts)

    def where(self, test: Callable[[str], object]) -> np.ndarray:
        """Tell which cells pass a test. The test must treat the digits 1 to 9 alike."""
        pattern_indexes, patterns = self._patterns
        passes = np.array([bool(test(pattern)) for pattern in patterns])
        return passes[pattern_indexes][self.text_indexes]

    @cached_property
    def numbers(self) -> np.ndarray:
        """The value of each cell, or NaN."""
        if self.is_parsed:
            return self.grid.columns[self.index].astype(np.float64, copy=False)
        if not any(map(is_number, self._patterns[1])):
            return np.full(len(self.text_indexes), np.nan)
        if self.grid.sheet_numbers is None:
            return to_numbers(self.texts, self.grid.decimal)[self.text_indexes]
        numbers = self.grid.sheet_numbers[:, self.index].copy()
        written = np.isnan(numbers)
        numbers[written] = to_numbers(self.cells[written].tolist(), self.grid.decimal)
        return numbers

    @cached_property
    def finite(self) -> np.ndarray:
        """The numbers that are finite."""
        is_finite = np.isfinite(self.numbers)
        return self.numbers if is_finite.all() else self.numbers[is_finite]

    @cached_property
    def is_word(self) -> np.ndarray:
        """Which cells are neither a finite number nor missing."""
        if self.is_parsed:
            return np.isinf(self.grid.columns[self.index])
        return ~np.isfinite(self.numbers) & ~self.where(is_missing)

    @cached_property
    def word_values(self) -> dict[str, float]:
        """The number that each word stands for, or nothing if the words are not all of one kind.

        The kinds are truth values, and numbers that share one name or unit, as in ``12.5 mV``.
        """
        if self.is_parsed or not self.is_word.any():
            return {}
        words = [self.texts[index] for index in pd.unique(self.text_indexes[self.is_word]).tolist()]
        if all(word.lower() in _TRUTHS for word in words):
            return {word: _TRUTHS[word.lower()] for word in words}
        if len(self.finite):  # Beside plain numbers, "5k" may be on another scale.
            return {}
        numbers, wrappings = [], set()
        for word in words:
            match = _WRAPPED.fullmatch(word)
            if not match:
                return {}
            before, number, after = match.groups()
            numbers.append(number)
            wrappings.add((before, after.strip()))
        values = to_numbers(numbers, self.grid.decimal)
        has_doubtful_comma = self.grid.decimal == "." and "," in "".join(numbers)
        if len(wrappings) > 1 or has_doubtful_comma or not np.isfinite(values).all():
            return {}
        return dict(zip(words, values.tolist(), strict=True))

    def read_words_as_numbers(self) -> str:
        """Replace the words by their `word_values`, as a feature needs, and return a note of it."""
        words = self.cells[self.is_word].tolist()
        self.numbers[self.is_word] = [self.word_values[word] for word in words]
        note = (
            f"read {self} as numbers, such as {self.word_values[words[0]]:g} for {quote(words[0])}"
        )
        self.is_word[:] = False
        self.is_text, self.word_values = False, {}
        for name in "finite", "is_whole":  # These cached properties are out of date.
            vars(self).pop(name, None)
        return note

    @property
    def holds_readings(self) -> bool:
        """Whether a column of text has so many numbers in it that it may be a measurement."""
        cells = [cell for cell in self.cells[:1000].tolist() if not is_missing(cell)]
        numbers = [cell for cell in cells if _NUMBER_IN_TEXT.search(_DATE_OR_TIME.sub("", cell))]
        return len(set(numbers)) > 1 and len(numbers) * 4 > len(cells) and not self.is_dates

    @cached_property
    def is_text(self) -> bool:
        """Whether the column is one of words, rather than of numbers with a few mistakes."""
        if self.is_parsed:
            return False
        if len(self.finite):
            return bool(self.is_word.sum() > len(self.finite))
        return not self.is_empty

    @property
    def is_empty(self) -> bool:
        """Whether every cell is blank."""
        if self.is_parsed:
            return self.index not in self.grid.finite_columns and bool(np.isnan(self.numbers).all())
        return BLANK.issuperset(self.texts)

    @cached_property
    def is_whole(self) -> bool:
        """Whether every number is whole."""
        return bool((self.finite == np.floor(self.finite)).all())

    @cached_property
    def distinct_count(self) -> int:
        """The number of different cells, without the blank ones."""
        # Among many values, it no longer matters that one may be spelled in two ways.
        values = len(np.unique(self.finite)) if self.is_parsed else 0
        if values > _FEW_CLASSES:
            return values
        return len(self.texts) - sum(blank in self.texts for blank in BLANK)

    @cached_property
    def is_dates(self) -> bool:
        """Whether the column is one of dates or times of day."""
        words = [self.cell(row) for row in np.flatnonzero(self.is_word)[:200].tolist()]
        return self.is_text and sum(bool(DATE.fullmatch(cell)) for cell in words) * 2 > len(words)

    @property
    def is_named_clock(self) -> bool:
        """Whether the column is a clock by both its name and its values."""
        return names_a_clock(self.name) and self.looks_like_clock()

    def gaps(self) -> np.ndarray:
        """Tell which cells stand for a number that is not there."""
        return ~np.isfinite(self.numbers) & ~self.is_word

    def text_gaps(self, known: Collection[str], *, kept: bool) -> np.ndarray:
        """Tell which text labels are missing. ``NA`` and the `known` classes are not.

        In a column that the user has `kept`, only blank cells are missing.
        """
        marks = BLANK if kept else NO_VALUE
        return self.where(lambda cell: cell.lower() in marks and cell not in known)

    def point_to_first(self, rows: np.ndarray) -> str:
        """Describe the first cell that a mask selects, as in ``'x' on line 7``."""
        row = int(rows.argmax())
        cell = self.cell(row)
        return f"{quote(cell) if cell else 'an empty cell'} on line {self.grid.lines[row]}"

    def labels(self, rows: np.ndarray, *, as_text: bool = False) -> np.ndarray:
        """Return the cells that a mask selects, as int64 if that loses nothing, or else as text."""
        indexes, numbers = self.text_indexes[rows], self.numbers[rows]
        _, all_texts = self._factorized
        is_selected = np.bincount(indexes, minlength=len(all_texts)) > 0
        texts = np.where(is_selected, all_texts, "")
        is_exact = self.is_whole and (np.abs(numbers) < 2**53).all()
        if as_text or not is_exact or any(map(_has_leading_zero, texts)):
            return texts.astype(str)[indexes]
        return numbers.astype(np.int64)

    def why_not_classes(self, *, named: bool) -> str | None:
        """Say why the column does not look like classes, or return None if it does.

        A column that the user or the header has `named` as the label is judged less strictly.
        """
        rows, distinct = len(self.numbers), self.distinct_count
        if len(self.finite) < rows:
            rows -= int(self.where(lambda cell: cell in BLANK).sum())
        if distinct < 2:
            values = [text for text in self.texts if text not in BLANK]
            return f"it has one class only, {quote(values[0])}" if values else "it is empty"
        if self.is_dates and not named:
            return "it tells the time"
        seldom_repeats = distinct > max(10, rows / 2) or (distinct == rows and rows > 5)
        if not (self.is_text or self.is_whole):
            may_be_grades = named and not seldom_repeats and distinct <= min(_FEW_CLASSES, rows / 2)
            if not may_be_grades:
                fractions = np.isfinite(self.numbers) & (self.numbers != self.numbers.round())
                return f"it has fractions, such as {self.point_to_first(fractions)}"
        if seldom_repeats or (distinct > _FEW_CLASSES and not (named or self.is_text)):
            return f"it has {distinct:,} different values in {counted(rows, 'row')}"
        return None

    @property
    def is_named_id(self) -> bool:
        """Whether the name is one that the id of a row, a person or a recording goes by."""
        words = name_words(self.name)
        return bool({"id", "uid"}.intersection(words) or _GROUP_NAME.fullmatch(" ".join(words)))

    @property
    def may_be_groups(self) -> bool:
        """Whether the column may say from which person or recording each row comes."""
        repeats = 1 < self.distinct_count <= len(self.numbers) / 2
        return repeats and (self.is_named_id or (self.is_text and not self.is_dates))

    def looks_like_id(self) -> bool:
        """Tell whether the numbers name the rows rather than measure them."""
        values = self.finite
        if len(values) < 2 or not self.is_whole or values.min() < 0:
            return False
        distinct_share = len(np.unique(values)) / len(values)
        # The id of a person or a recording repeats, and gives the class away all the same.
        if self.is_named_id:
            return bool(np.ptp(values))
        if _ID_NAME.fullmatch(self.name or ""):
            return distinct_share > _MOSTLY_DISTINCT
        if len(values) < _ROWS_TO_JUDGE_IDS:
            return False
        # A row number stays dense when rows are shuffled or some are taken out.
        if distinct_share == 1 and np.ptp(values) < 1.5 * len(values):
            return True
        may_be_serial = _SERIAL_NAME.fullmatch(self.name) if self.name else self.index == 0
        if not may_be_serial or distinct_share <= _MOSTLY_DISTINCT:
            return False
        return bool(np.median(values) >= _SMALLEST_SERIAL_NUMBER)

    def looks_like_clock(self, consecutive: bool = False) -> bool:
        """Tell whether the numbers give the time or the order of the rows.

        If the rows are `consecutive` readings, a counter that often restarts is one too.
        """
        if self.is_text:
            return False
        values = self.finite
        return is_clock(values, self.name) or (
            consecutive and is_restarting_counter(values, self.name)
        )

    def may_be_hex_or_binary(self) -> bool:
        """Tell whether the numbers may be bare hexadecimal or binary, as 010 and 1e2 may."""
        if (self.is_parsed and not self.grid.body) or not self.is_whole:
            return False
        first = self.cell(0)
        if len(first) < 3 or not first.isalnum() or self.gaps().any():
            return False
        # Integers have no "e", so they could only be binary. That spares fetching their text.
        if self.grid.columns[self.index].dtype.kind == "i" and (self.finite % 10 > 1).any():
            return False
        cells = self.texts
        if len(cells) < 2 or len(set(map(len, cells))) > 1:
            return False
        if not any(map(_has_leading_zero, cells)):
            return False
        digits = set("".join(cells).lower())
        return digits <= set("01") or ("e" in digits and digits <= set("0123456789e"))


def _has_leading_zero(cell: str) -> bool:
    """Tell whether a cell starts like ``007``, which would be lost in a number."""
    return bool(re.match(r"0\d", cell))


def match_name(columns: Sequence[Column], name: str) -> Column | None:
    """Find a column of a grid by its exact name, or else ignoring case and padding."""
    alike = [columns[index] for index in columns[0].grid.by_name.get(fold(name), [])]
    matches = [column for column in alike if column.name == name] or alike
    if len(matches) > 1:
        indexes = first_few([column.index for column in matches])
        raise ValueError(f"{quote(name)} names more than one column ({indexes})")
    return matches[0] if matches else None


def find_column(columns: Sequence[Column], key: str | int, notes: list[str]) -> Column:
    """Find a column by name or index; digits are an index unless a column has that name."""
    if isinstance(key, bool) or not isinstance(key, str | int | np.integer):
        raise ValueError(f"a column is given by its name or zero-based index, not {key!r}")
    width = len(columns)
    index = int(key) if re.fullmatch(r"\s*-?\d{1,18}\s*", str(key)) else width
    at_index = columns[index] if -width <= index < width else None
    if isinstance(key, str) and (named := match_name(columns, key)):
        if at_index not in (None, named):
            notes.append(f"took {key!r} as the name of column {named.index}, not as an index")
        return named
    if at_index:
        return at_index
    names = columns[0].grid.names
    indexes = f"an index from 0 to {width - 1}"
    fix = (
        f"a name ({first_few(names, 12)}) or {indexes}"
        if names
        else f"{indexes}, as there is no header"
    )
    raise ValueError(f"there is no column {key!r}: give {fix}")


def option_for(name: str, columns: Sequence[Column]) -> str:
    """Write the option `name` for some columns, or for the first few if there are many."""
    shown, others = columns[:_MOST_NAMED_IN_A_FIX], len(columns) - _MOST_NAMED_IN_A_FIX
    text = option(name, [column.key for column in shown])
    return f"{text} and so on for {others:,} more" if others > 0 else text


def label_options(columns: Sequence[Column]) -> str:
    """List the columns that may each be the label, with the option that chooses each."""
    fixes = " or ".join(option("label", each.key) for each in columns[:_MOST_NAMED_IN_A_FIX])
    return f"{first_few(list(columns), _MOST_NAMED_IN_A_FIX)}: give {fixes}"
