"""Two checks of tables that scikit-learn lacks: masked cells, and the order of columns."""

from collections.abc import Hashable, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd

Values = TypeVar("Values")


def unmasked(name: str, values: Values) -> Values:
    """Return `values`, or refuse a masked array, whose hidden cells NumPy would read as data."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        first = np.argwhere(np.ma.getmaskarray(values))[0].tolist()
        raise ValueError(
            f"{name} has masked cells, the first at {first}. A masked cell is a missing value: "
            "fill those cells in, or drop their rows"
        )
    return values


def by_name(table: Any, names: Sequence[Hashable] | None) -> Any:
    """Return a data frame with its columns in the order of `names`.

    An array, or a frame whose columns are only numbered, is returned as it is.
    """
    if names is None or not hasattr(table, "columns") or list(table.columns) == list(names):
        return table
    own, wanted = pd.Index(list(table.columns)), pd.Index(list(names))
    missing = wanted.difference(own, sort=False)
    if len(missing):
        if "integer" in (own.inferred_type, wanted.inferred_type):  # One has no real names.
            return table
        raise ValueError(
            f"the table lacks the column {missing[0]!r}: name its columns as in training, or give "
            "an array to match them by position"
        )
    if own.has_duplicates or wanted.has_duplicates:
        raise ValueError("columns that share a name cannot be matched: rename them")
    return table[list(names)]
