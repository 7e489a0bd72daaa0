"""What scikit-learn's checks let pass in a table: masked cells, and columns in another order."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd


def unmasked(name: str, values: Any) -> Any:
    """Return an array as it is, unless it has masked cells, which NumPy would read as values."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        first = np.argwhere(np.ma.getmaskarray(values))[0].tolist()
        raise ValueError(
            f"{name} has masked cells, the first at {first}. They are missing, as NaN is: fill "
            "them, or drop their rows"
        )
    return values


def by_name(table: Any, names: Sequence[Any] | None) -> Any:
    """Return a frame's columns in the order of `names`. Without names they go by position."""
    if names is None or not hasattr(table, "columns") or list(table.columns) == list(names):
        return table
    own, wanted = pd.Index(list(table.columns)), pd.Index(list(names))
    if len(missing := wanted.difference(own, sort=False)):
        if "integer" in (own.inferred_type, wanted.inferred_type):  # One has no real names.
            return table
        raise ValueError(
            f"the table lacks the column {missing[0]!r}: name its columns as in training, or give "
            "an array to match them by position"
        )
    if own.has_duplicates or wanted.has_duplicates:
        raise ValueError("columns that share a name cannot be matched: rename them")
    return table[list(names)]
