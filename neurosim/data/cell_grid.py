"""The cells of a data file, whatever its format."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from neurosim.data.cells import fold


@dataclass(frozen=True)
class Grid:
    """The data cells of a file as text.

    Attributes
    ----------
    cells : ndarray of shape (rows, columns)
        The text, without padding.
    lines : ndarray of shape (rows,)
        The line on which each row starts.
    names : list of str or None
        None if the file has no header.
    decimal : str
        The decimal mark of the cells.
    notes : list of str
        What was decided or skipped.
    filled : ndarray of bool or None
        Which of the file's rows below the header are in `cells`. None if all are.
    label : int or None
        The column of classes, in a format that sets it apart.
    sparse : bool
        Whether the format leaves out columns of zeros.
    """

    cells: np.ndarray
    lines: np.ndarray
    names: list[str] | None
    decimal: str = "."
    notes: list[str] = field(default_factory=list)
    filled: np.ndarray | None = None
    label: int | None = None
    sparse: bool = False

    @cached_property
    def by_name(self) -> dict[str, list[int]]:
        """The indexes of the columns under each name, without its case and padding."""
        indexes = defaultdict(list)
        for index, name in enumerate(self.names or []):
            indexes[fold(name)].append(index)
        return dict(indexes)
