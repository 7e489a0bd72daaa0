"""The cells of a data file, whatever its format."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from neurosim.data.body import Body
from neurosim.data.cells import fold


@dataclass(frozen=True)
class Grid:
    """The data cells of a file.

    Attributes
    ----------
    columns : list of ndarray of shape (rows,)
        Each column as strings, which may have padding, or as numbers with NaN for gaps.
    lines : ndarray of shape (rows,)
        The line on which each row starts.
    names : list of str or None
        None if the file has no header.
    decimal : str
        The decimal mark of the cells.
    notes : list of str
        What was decided or skipped.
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
        The array of numbers of which the first `columns` are views.
    stored : ndarray of shape (rows, columns) or None
        The value of each cell that a sheet stores as a number, and NaN for the others.
    body : Body or None
        The rows of a text file, which have the text of the `columns` that are numbers.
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
    stored: np.ndarray | None = None
    body: Body | None = None

    def without(self, rows: np.ndarray, note: str) -> "Grid":
        """Return the grid of a text file or a sheet without the rows that a mask selects."""
        assert self.filled is not None
        filled = self.filled.copy()
        filled[self.filled] = ~rows
        return replace(
            self,
            columns=[column[~rows] for column in self.columns],
            lines=self.lines[~rows],
            notes=[*self.notes, note],
            filled=filled,
            stored=None if self.stored is None else self.stored[~rows],
        )

    @cached_property
    def finite_columns(self) -> set[int]:
        """The columns of `matrix` that need no look at each cell, as all are finite."""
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
