"""What a column holds: measurements, classes, ids or times."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from neurosim.data.cell_grid import Grid
from neurosim.data.cells import (
    BLANK,
    NO_VALUE,
    count,
    fold,
    forms_of,
    is_missing,
    is_number,
    listing,
    name_words,
    option,
    quote,
    to_numbers,
)
from neurosim.data.clocks import DATE, counts_readings, is_clock, names_a_clock

_FEW_CLASSES = 30
_ROWS_TO_JUDGE_IDS = 20
_ID_NAME = re.compile(
    r"(?i:#|no\.?|nr\.?|idx|index|row([ _]?number)?|unnamed:? 0|key|serial([ _]?(no\.?|number))?)"
)
_GROUP_NAME = re.compile(r"(subject|patient|participant|session|record)( (no|nr|number))?")
_CODE_NAME = re.compile(r"(?i).*(code|number|\bno\.?|key|serial|sample|patient|record)")
_TRUTHS = {"true": 1.0, "false": 0.0}
# A number with a name, a unit or a bracket, as in "x=3", "12.5 mV" or "[7". "S1" is a code.
_WRAPPED = re.compile(
    r"(\D*[:=] *|[(\[{$€£] *|)"
    r"([-+−]?[.,]?\d(?:[.,]?\d)*+(?:[eE][-+]?\d+)?)(?![-._])(\D*|\D*[/^]\D*\d)"
)
# Dates and times of day, whose digits are no readings.
_WHEN = re.compile(
    r"\d+[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d+T?|\d{4}-\d\d\b|[-+]?\d+:\d\d(:\d\d)?(\.\d+)?"
)
_NUMBER_IN_TEXT = re.compile(r"(?<!\w)(?<!\w-)\d|\d[.,]\d")


@dataclass(eq=False)
class Column:
    """One column of a grid."""

    grid: Grid
    index: int

    def __str__(self) -> str:
        return f"column {self.index if self.name is None else quote(self.name)}"

    @property
    def name(self) -> str | None:
        """The name in the header, if there is a header."""
        return self.grid.names[self.index] if self.grid.names else None

    @property
    def key(self) -> str | int:
        """What to give an option to mean this column and no other."""
        names = self.grid.names or []
        if self.name and names.count(self.name) == 1 and self.name != f"unnamed {self.index}":
            return self.name
        return self.index - len(names) if str(self.index) in names else self.index

    @property
    def is_parsed(self) -> bool:
        """Whether the grid holds the column as numbers, so that its text takes time to get."""
        return self.grid.columns[self.index].dtype != object

    @cached_property
    def _coded(self) -> tuple[np.ndarray, np.ndarray]:
        values, body = self.grid.columns[self.index], self.grid.body
        if self.is_parsed and body:
            values = body.text(self.index)[np.isin(body.lines, self.grid.lines)]
        elif self.is_parsed:
            exact = {"i": np.int64, "u": np.uint64, "b": np.uint8}
            values = values.astype(exact.get(values.dtype.kind, np.float64))
        codes, distinct = pd.factorize(values, use_na_sentinel=values.dtype == object)
        texts = np.fromiter(map(str.strip, map(str, distinct.tolist())), object)
        if (texts != distinct).any():  # Cells that differ only in their padding are the same.
            merged, texts = pd.factorize(texts)
            codes = merged[codes]
        return codes, texts

    @cached_property
    def cells(self) -> np.ndarray:
        """The text of the cells, without padding."""
        return self._coded[1][self.codes]

    def cell(self, row: int) -> str:
        """Return the text of one cell."""
        if self.is_parsed and self.grid.body:
            return self.grid.body.row(self.grid.lines[row])[self.index]
        return self.texts[self.codes[row]]

    @property
    def codes(self) -> np.ndarray:
        """The place of each cell among the `texts`."""
        return self._coded[0]

    @cached_property
    def texts(self) -> list[str]:
        """The different cells, in the order in which they first occur."""
        return self._coded[1].tolist()

    @cached_property
    def _forms(self) -> tuple[np.ndarray, list[str]]:
        return forms_of(self.texts)

    def where(self, test: Callable[[str], object]) -> np.ndarray:
        """Tell which cells pass a test that does not tell the digits 1 to 9 apart."""
        codes, forms = self._forms
        return np.array([bool(test(form)) for form in forms])[codes][self.codes]

    @cached_property
    def numbers(self) -> np.ndarray:
        """The value of each cell, or NaN."""
        if self.is_parsed:
            return self.grid.columns[self.index].astype(np.float64, copy=False)
        if not any(map(is_number, self._forms[1])):
            return np.full(len(self.codes), np.nan)
        if self.grid.stored is None:
            return to_numbers(self.texts, self.grid.decimal)[self.codes]
        numbers = self.grid.stored[:, self.index].copy()
        written = np.isnan(numbers)
        numbers[written] = to_numbers(self.cells[written].tolist(), self.grid.decimal)
        return numbers

    @cached_property
    def finite(self) -> np.ndarray:
        """The numbers that are finite."""
        is_finite = np.isfinite(self.numbers)
        return self.numbers if is_finite.all() else self.numbers[is_finite]

    @cached_property
    def words(self) -> np.ndarray:
        """Which cells are neither a finite number nor missing."""
        if self.is_parsed:
            return np.isinf(self.grid.columns[self.index])
        return ~np.isfinite(self.numbers) & ~self.where(is_missing)

    @cached_property
    def meanings(self) -> dict[str, float]:
        """The number for each word, if all are truth values or numbers in the same wrapping."""
        if self.is_parsed or not self.words.any():
            return {}
        words = [self.texts[code] for code in pd.unique(self.codes[self.words]).tolist()]
        if all(word.lower() in _TRUTHS for word in words):
            return {word: _TRUTHS[word.lower()] for word in words}
        parts: list[Any] = list(takewhile(bool, map(_WRAPPED.fullmatch, words)))
        # Beside plain numbers, "5k" may be on another scale.
        if len(parts) < len(words) or len(self.finite):
            return {}
        bare = [part[2] for part in parts]
        values = to_numbers(bare, self.grid.decimal)
        is_alike = len({(part[1], part[3].strip()) for part in parts}) == 1
        is_doubtful = self.grid.decimal == "." and "," in "".join(bare)
        if not is_alike or is_doubtful or not np.isfinite(values).all():
            return {}
        return dict(zip(words, values.tolist(), strict=True))

    def take_meanings(self) -> str:
        """Read the words as their `meanings`, as suits a feature, and return a note of it."""
        words = self.cells[self.words].tolist()
        self.numbers[self.words] = [self.meanings[word] for word in words]
        note = f"read {self} as numbers, such as {self.meanings[words[0]]:g} for {quote(words[0])}"
        self.words[:] = False
        self.is_text, self.meanings = False, {}
        for name in "finite", "is_whole":
            vars(self).pop(name, None)
        return note

    @property
    def holds_readings(self) -> bool:
        """Whether a column of text has so many numbers in it that it may be a measurement."""
        cells = [cell for cell in self.cells[:1000].tolist() if not is_missing(cell)]
        numbers = [cell for cell in cells if _NUMBER_IN_TEXT.search(_WHEN.sub("", cell))]
        return len(set(numbers)) > 1 and len(numbers) * 4 > len(cells) and not self.is_dates

    @cached_property
    def is_text(self) -> bool:
        """Whether the column is one of words, rather than of numbers with some slips."""
        if self.is_parsed:
            return False
        if len(self.finite):
            return bool(self.words.sum() > len(self.finite))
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
    def distinct(self) -> int:
        """The number of different cells, without the blank ones."""
        # Among many values, it no longer matters that one may be spelled in two ways.
        if self.is_parsed and (many := len(np.unique(self.finite))) > _FEW_CLASSES:
            return many
        return len(self.texts) - sum(blank in self.texts for blank in BLANK)

    @cached_property
    def is_dates(self) -> bool:
        """Whether the column is one of dates or times of day."""
        words = [self.cell(row) for row in np.flatnonzero(self.words)[:200].tolist()]
        return self.is_text and sum(bool(DATE.fullmatch(cell)) for cell in words) * 2 > len(words)

    @property
    def is_named_clock(self) -> bool:
        """Whether it is the name that makes a clock of numbers that would pass for classes."""
        return names_a_clock(self.name) and self.looks_like_clock()

    def gaps(self) -> np.ndarray:
        """Tell which cells stand for a number that is not there."""
        return ~np.isfinite(self.numbers) & ~self.words

    def text_gaps(self, known: Collection[str], *, kept: bool) -> np.ndarray:
        """Tell which text labels are missing. ``NA`` is not, nor is a `known` class."""
        marks = BLANK if kept else NO_VALUE
        return self.where(lambda cell: cell.lower() in marks and cell not in known)

    def first(self, rows: np.ndarray) -> str:
        """Point to the first of the cells that a mask selects."""
        cell = self.cell(row := int(rows.argmax()))
        return f"{quote(cell) if cell else 'an empty cell'} on line {self.grid.lines[row]}"

    def labels(self, rows: np.ndarray, *, as_text: bool = False) -> np.ndarray:
        """Return the rows that a mask selects as int64 if that loses nothing, else as text."""
        codes, numbers = self.codes[rows], self.numbers[rows]
        texts = np.where(np.bincount(codes, minlength=len(self.texts)), self._coded[1], "")
        exact = self.is_whole and (np.abs(numbers) < 2**53).all()
        if as_text or not exact or any(re.match(r"0\d", text) for text in texts):
            return texts.astype(str)[codes]
        return numbers.astype(np.int64)

    def why_not_classes(self, *, named: bool) -> str | None:
        """Say why this is no label; one that the user `named` gets the benefit of a doubt."""
        rows, distinct = len(self.numbers), self.distinct
        if len(self.finite) < rows:
            rows -= int(self.where(BLANK.__contains__).sum())
        if distinct < 2:
            values = [text for text in self.texts if text not in BLANK]
            return f"it has one class only, {quote(values[0])}" if values else "it is empty"
        if self.is_dates and not named:
            return "it tells the time"
        crowded = distinct > max(10, rows / 2) or distinct == rows > 5
        if not (self.is_text or self.is_whole) and (
            crowded or not named or distinct > min(_FEW_CLASSES, rows / 2)
        ):
            fractions = np.isfinite(self.numbers) & (self.numbers != self.numbers.round())
            return f"it has fractions, such as {self.first(fractions)}"
        if crowded or (distinct > _FEW_CLASSES and not (named or self.is_text)):
            return f"it has {distinct:,} different values in {count(rows, 'row')}"
        return None

    @property
    def is_named_id(self) -> bool:
        """Whether the name is one that the id of a row, a person or a recording goes by."""
        words = name_words(self.name)
        return bool({"id", "uid"}.intersection(words) or _GROUP_NAME.fullmatch(" ".join(words)))

    @property
    def may_be_groups(self) -> bool:
        """Whether the column may say from which person or recording each row comes."""
        repeats = 1 < self.distinct <= len(self.numbers) / 2
        return repeats and (self.is_named_id or (self.is_text and not self.is_dates))

    def looks_like_id(self) -> bool:
        """Tell whether the numbers name the rows rather than measure them."""
        values = self.finite
        if len(values) < 2 or not self.is_whole or values.min() < 0:
            return False
        distinct = len(np.unique(values)) / len(values)
        # The id of a person or a recording repeats, and gives the class away all the same.
        if self.is_named_id:
            return bool(np.ptp(values))
        if _ID_NAME.fullmatch(self.name or ""):
            return distinct > 0.8
        if len(values) < _ROWS_TO_JUDGE_IDS:
            return False
        # A row number stays dense when rows are shuffled or some are taken out.
        if distinct == 1 and np.ptp(values) < 1.5 * len(values):
            return True
        may_be_code = _CODE_NAME.fullmatch(self.name) if self.name else self.index == 0
        return bool(may_be_code and distinct > 0.8 and np.median(values) >= 100_000)

    def looks_like_clock(self, consecutive: bool = False) -> bool:
        """Tell whether the numbers give the time or the order of rows, `consecutive` or not."""
        if self.is_text:
            return False
        values = self.finite
        return is_clock(values, self.name) or (consecutive and counts_readings(values, self.name))

    def looks_like_words(self) -> bool:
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
        if not any(re.match(r"0\d", cell) for cell in cells):
            return False
        digits = set("".join(cells).lower())
        return digits <= set("01") or ("e" in digits and digits <= set("0123456789e"))


def match_name(columns: Sequence[Column], name: str) -> Column | None:
    """Find a column of a grid by its exact name, or else ignoring case and padding."""
    alike = [columns[index] for index in columns[0].grid.by_name.get(fold(name), [])]
    matches = [column for column in alike if column.name == name] or alike
    if len(matches) > 1:
        indexes = listing([column.index for column in matches])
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
    by_name = f"a name ({listing(names, 12)}) or" if names else "(as there is no header)"
    raise ValueError(f"there is no column {key!r}: give {by_name} an index from 0 to {width - 1}")


def spell(name: str, columns: Sequence[Column]) -> str:
    """Spell the option `name` for these columns, or for the first of them if they are many."""
    more = f" and so on for {len(columns) - 8:,} more" if len(columns) > 8 else ""
    return option(name, [column.key for column in columns[:8]]) + more
