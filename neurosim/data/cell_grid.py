"""The cells of a data file, whatever its format."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from neurosim.data.body import Body
from neurosim.data.cells import fold


@dataclass(frozen=True)
class CellGrid:
    """The data cells of a file.

    Attributes
    ----------
    columns : list of ndarray of shape (rows,)
        Each column as strings, which may have padding, or as numbers with NaN for gaps.
    lines : ndarray of shape (rows,)
        The line on which each row starts.
    names : list of str or None
        The names in the header, or None if the file has no header.
    decimal : str
        The decimal mark of the cells.
    notes : list of str
        What the reader has decided or skipped, for the user to read.
    filled : ndarray of bool or None
        Which of the file's rows below the header are in `columns`. None in a format that has
        no titles or empty rows.
    label : int or None
        The column of classes, in a format that sets it apart.
    sparse : bool
        Whether the format leaves out columns of zeros.
    is_measured : bool
        Whether the format says what the features are, so that none is doubted as an id or a clock.
    matrix : ndarray or None
        For a file of arrays, the matrix of numbers of which the first `columns` are views.
    sheet_numbers : ndarray of shape (rows, columns) or None
        The value of each cell that a sheet stores as a number, and NaN for the others.
    body : Body or None
        The rows of a text file, from which the text of a numeric column can still be fetched.
    """

    columns: list[np.ndarray]
    lines: np.ndarray
    names: list[str] | None
    decimal: str = "."
    notes: list[str] = field(default_factory=list)
    filled: np.ndarray | None = None
    label: int | None = None
    sparse: bool = False
    is_measured: bool = False
    matrix: np.ndarray | None = None
    sheet_numbers: np.ndarray | None = None
    body: Body | None = None

    def without(self, rows: np.ndarray, note: str) -> "CellGrid":
        """Return this grid without the rows that a mask selects, and with a note that says so."""
        assert self.filled is not None
        filled = self.filled.copy()
        filled[self.filled] = ~rows
        return replace(
            self,
            columns=[column[~rows] for column in self.columns],
            lines=self.lines[~rows],
            notes=[*self.notes, note],
            filled=filled,
            sheet_numbers=None if self.sheet_numbers is None else self.sheet_numbers[~rows],
        )

    @cached_property
    def finite_columns(self) -> set[int]:
        """The indexes of the columns of `matrix` that are all finite, and need no further check."""
        if self.matrix is None:
            return set()
        return set(np.flatnonzero(np.isfinite(self.matrix).all(axis=0)).tolist())

    @cached_property
    def by_name(self) -> dict[str, list[int]]:
        """The indexes of the columns under each name, without its case and padding."""
        indexes = defaultdict(list)
        for index, name in enumerate(self.names or []):
            indexes[fold(name)].append(index)
        return dict(indexes)
