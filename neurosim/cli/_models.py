"""Reading new rows for a saved model."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from neurosim.cli._data import Data, announce
from neurosim.data.tables import Positions, Table, load_built_in, load_test_table, load_unlabelled


def remember_columns(model: Any, table: Table, taps: int | None) -> None:
    """Let a fitted model know the columns of the file that it was trained on."""
    positions = table.positions and tuple(table.positions)
    model.columns_ = {"label": table.label_name, "positions": positions}
    if taps:
        model.taps_, model.columns_["signal"] = taps, table.feature_names
    elif table.feature_names:
        model.feature_names_in_ = np.array(table.feature_names, object)


def rows_for(model: Any, data: Data, labelled: bool, err: bool = False) -> Table:
    """Read rows whose features, and if asked whose labels, line up with the model's, and say so."""
    columns, classes = getattr(model, "columns_", {}), getattr(model, "classes_", None)
    positions = Positions(*columns["positions"]) if columns.get("positions") else None
    names, data = (
        list(getattr(model, "feature_names_in_", ())) or columns.get("signal"),
        data.suited_to(model),
    )
    known = np.zeros(1) if data.real else classes
    empty = np.empty((0, 1 if data.taps else model.n_features_in_))
    training = Table(empty, known, names, columns.get("label"), "the model", (), positions)
    if data.is_built_in:
        return announce(load_built_in(data.source), err)
    read = load_test_table if labelled and known is not None else load_unlabelled
    return data.delayed(announce(read(data.source, training, **data.reading), err))


def as_fitted(model: Any, table: Table) -> Any:
    """Return a table's rows under the names that the model knows, if it knows any."""
    names = getattr(model, "feature_names_in_", None)
    named = names is not None and len(names) == table.X.shape[1]
    return pd.DataFrame(table.X, columns=names, copy=False) if named else table.X
