"""What a column holds: measurements, classes or ids."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from neurosim.io.cells import BLANK, count, is_missing, listing, option, quote, to_numbers
from neurosim.io.layout import Grid

LABEL_NAMES = frozenset({"category", "class", "label", "species", "target", "y"})

_FEW_CLASSES = 30
_ROWS_TO_JUDGE_IDS = 20
_ID_NAME = re.compile(
    r"(?i:#|no\.?|nr\.?|idx|index|row([ _]?number)?|unnamed:? 0|(.*[\W_])?id([\W_].*)?)"
    r"|.*[a-z]I[dD]"
)
_CODE_NAME = re.compile(r"(?i).*(code|number|\bno\.?|key|serial|sample|patient|record)")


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
    def cells(self) -> np.ndarray:
        """The text of the cells."""
        return self.grid.cells[:, self.index]

    @cached_property
    def numbers(self) -> np.ndarray:
        """The value of each cell, or NaN."""
        return to_numbers(self.cells.tolist(), self.grid.decimal)

    @cached_property
    def words(self) -> np.ndarray:
        """Which cells are neither a finite number nor missing."""
        words = ~np.isfinite(self.numbers)
        words[words] = [not is_missing(cell) for cell in self.cells[words].tolist()]
        return words

    @cached_property
    def is_text(self) -> bool:
        """Whether the column is one of words, rather than of numbers with some slips."""
        if numbers := np.isfinite(self.numbers).sum():
            return bool(self.words.sum() > numbers)
        return not self.is_empty

    @property
    def is_empty(self) -> bool:
        """Whether every cell is blank."""
        return all(cell in BLANK for cell in self.cells)

    @cached_property
    def is_whole(self) -> bool:
        """Whether every number is whole."""
        return not (self.numbers[np.isfinite(self.numbers)] % 1).any()

    def gaps(self, *, as_text: bool = False) -> np.ndarray:
        """Tell which cells are missing; in text, marks such as ``NA`` are values."""
        if as_text:
            return np.array([cell in BLANK for cell in self.cells.tolist()])
        return ~np.isfinite(self.numbers) & ~self.words

    def first(self, rows: np.ndarray) -> str:
        """Point to the first of the cells that a mask selects."""
        row = rows.argmax()
        value = quote(self.cells[row]) if self.cells[row] else "an empty cell"
        return f"{value} on line {self.grid.lines[row]}"

    def labels(self, rows: np.ndarray, *, as_text: bool = False) -> np.ndarray:
        """Return the rows that a mask selects as int64 if that loses nothing, else as text."""
        cells, numbers = self.cells[rows].tolist(), self.numbers[rows]
        exact = self.is_whole and (np.abs(numbers) < 2**53).all()
        if as_text or not exact or any(re.match(r"0\d", cell) for cell in set(cells)):
            return np.array(cells, dtype=str)
        return numbers.astype(np.int64)

    def why_not_classes(self, *, named: bool) -> str | None:
        """Say why this is no label; one that the user `named` gets the benefit of a doubt."""
        values = [cell for cell in self.cells.tolist() if cell not in BLANK]
        rows, distinct = len(values), len(set(values))
        if distinct < 2:
            return f"it has one class only, {quote(values[0])}" if values else "it is empty"
        crowded = distinct > max(10, rows / 2) or distinct == rows > 5
        if not (self.is_text or self.is_whole) and (
            crowded or not named or distinct > min(_FEW_CLASSES, rows / 2)
        ):
            fractions = np.isfinite(self.numbers) & (self.numbers != self.numbers.round())
            return f"it has fractions, such as {self.first(fractions)}"
        if crowded or (distinct > _FEW_CLASSES and not (named or self.is_text)):
            return f"it has {distinct:,} different values in {count(rows, 'row')}"
        return None

    def looks_like_id(self) -> bool:
        """Tell whether the numbers name the rows rather than measure them."""
        values = self.numbers[np.isfinite(self.numbers)]
        if len(values) < 2 or not self.is_whole or values.min() < 0:
            return False
        distinct = len(np.unique(values)) / len(values)
        if _ID_NAME.fullmatch(self.name or ""):
            return distinct > 0.8
        if len(values) < _ROWS_TO_JUDGE_IDS:
            return False
        if self.index > 0:
            return bool(values[0] <= 1 and (np.diff(values) == 1).all())
        # A row number stays dense when rows are shuffled or some are taken out.
        if distinct == 1 and np.ptp(values) < 1.5 * len(values):
            return True
        may_be_code = self.name is None or _CODE_NAME.fullmatch(self.name)
        return bool(may_be_code and distinct > 0.8 and np.median(values) >= 100_000)


def match_name(columns: Sequence[Column], name: str) -> Column | None:
    """Find a column by its exact name, or else ignoring case and padding."""
    matches = [column for column in columns if column.name == name] or [
        column for column in columns if column.name and _fold(column.name) == _fold(name)
    ]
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


def _fold(name: str) -> str:
    return " ".join(name.casefold().split())
