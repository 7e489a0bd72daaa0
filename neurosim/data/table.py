"""A data set that has been read."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from neurosim.data.messages import first_few, quote
from neurosim.sentences import counted


class Positions(NamedTuple):
    """The indexes of the features, the label and the group among the `width` columns of a file."""

    width: int
    features: list[int]
    label: int | None
    group: int | None = None


@dataclass(frozen=True, eq=False)
class Table:
    """A data set, and an account of how it was read.

    Attributes
    ----------
    X : ndarray of shape (rows, features)
        The features, as finite float64 values in C order.
    y : ndarray of shape (rows,) or None
        The labels as int64 or str, or real targets as float64. None if there is no label.
    feature_names : list of str or None
        The name of each feature. None if the file has no header.
    label_name : str or None
        The name of the label's column. None if the file has no header or no label.
    source : str
        The name of the file or of the built-in set.
    notes : tuple of str
        Each thing that was decided or dropped.
    positions : Positions or None
        Where the columns stood in the file. A second file without names is read by these.
    present : ndarray of bool or None
        Which of the file's rows below its header are in `X`. None for a built-in set.
    groups : ndarray of shape (rows,) or None
        The person or recording of each row, as int64 or str.
    group_name : str or None
        The name of the groups' column. None if the file has no header or no groups.
    dropped_rows : int
        How many rows were left out for their missing cells.
    starts : ndarray or None
        If the rows are windows, the first reading of each.
    """

    X: np.ndarray
    y: np.ndarray | None
    feature_names: list[str] | None
    label_name: str | None
    source: str
    notes: tuple[str, ...] = ()
    positions: Positions | None = field(default=None, repr=False)
    present: np.ndarray | None = field(default=None, repr=False)
    groups: np.ndarray | None = field(default=None, repr=False)
    group_name: str | None = None
    dropped_rows: int = 0
    starts: np.ndarray | None = field(default=None, repr=False)

    def unlabelled(self) -> "Table":
        """Return this table without its labels."""
        return replace(self, y=None, label_name=None)

    def describe(self) -> str:
        """Say in one line what was read: rows, features, groups, label and classes."""
        rows, features = self.X.shape
        text = f"{self.source}: {counted(rows, 'row')}, {counted(features, 'feature')}"
        if self.groups is not None:
            text += f", {counted(len(np.unique(self.groups)), 'group')}"
            if self.group_name:
                text += f" in {quote(self.group_name)}"
        if self.y is None:
            return f"{text}, no label"
        if self.label_name:
            text += f", label {quote(self.label_name)}"
        elif self.positions:
            text += f", label in column {self.positions.label}"
        if self.y.dtype.kind == "f":
            return f"{text}, real values from {self.y.min():g} to {self.y.max():g}"
        classes = np.unique(self.y).tolist()
        return f"{text}, {counted(len(classes), 'class')} ({first_few(classes, 10)})"
