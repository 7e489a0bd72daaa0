"""Reading new rows for a saved model."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from neurosim.cli._data import Data, announce, check_readings, staged
from neurosim.data.tables import Positions, Table, load_built_in, load_test_table, load_unlabelled
from neurosim.stages.delay import DelayLine
from neurosim.stages.window import Window


def remember_columns(model: Any, table: Table) -> None:
    """Let a fitted model, which has any stage by now, know the columns of its training file."""
    positions = table.positions and tuple(table.positions)
    model.columns_ = {"label": table.label_name, "positions": positions, "group": table.group_name}
    if hasattr(model, "stage_"):
        model.columns_["signal"] = table.feature_names
    elif table.feature_names:
        model.feature_names_in_ = np.array(table.feature_names, object)


def stage_for(model: Any, data: Data) -> Window | DelayLine | None:
    """Return the stage of a saved model, and refuse options that ask for another."""
    own = getattr(model, "stage_", None)
    if own is None and data.window is None:
        return data.stage
    held = {}
    if isinstance(own, Window):
        held = {"window": own.length, "hop": own.hop}
    elif isinstance(own, DelayLine):
        held = {"taps": own.taps}
    for name in "window", "hop", "taps":
        if (given := getattr(data, name)) not in (None, held.get(name)):
            trained = " ".join(f"--{each} {value}" for each, value in held.items()) or "no window"
            raise ValueError(
                f"--{name} {given} does not suit the model, which was trained with {trained}: "
                "leave the option out, or train a new model"
            )
    return own


def readings_for(model: Any, data: Data, labelled: bool, err: bool = False) -> Table:
    """Read raw rows that line up with those a model was trained on, and say what was read.

    If they need not be `labelled`, they have labels only if the file has usable ones.
    """
    stage, data = stage_for(model, data), data.suited_to(model)
    if data.is_built_in:
        return check_readings(announce(load_built_in(data.source), err), stage)
    training = _training_table(model, stage, data)
    read = load_test_table if labelled and training.y is not None else load_unlabelled
    return check_readings(announce(read(data.source, training, **data.reading), err), stage)


def rows_for(model: Any, data: Data, labelled: bool) -> Table:
    """Read the same, and return the rows that the model takes: those of its stage, if any."""
    return staged(readings_for(model, data, labelled), stage_for(model, data))


def as_read(data: Data, table: Table) -> Data:
    """Return options that read a file on their own as it was read for a saved model."""
    if not (positions := table.positions):
        return data
    used = {*positions.features, positions.label, positions.group}
    dropped = [column for column in range(positions.width) if column not in used]
    label, group = table.label_name or positions.label, table.group_name or positions.group
    options: Any = {"label": label, "group": group, "drop": tuple(dropped)}
    return replace(data, no_label=table.y is None, **options)


def _training_table(model: Any, stage: Window | DelayLine | None, data: Data) -> Table:
    """Return a table without rows that stands for the file that a model was trained on."""
    columns = getattr(model, "columns_", {})
    positions = Positions(*columns["positions"]) if columns.get("positions") else None
    if positions and data.group is not None:  # The option names this file's own column.
        positions = positions._replace(group=None)
    names, width = columns.get("signal"), 1
    if stage is None:
        names, width = list(getattr(model, "feature_names_in_", ())) or None, model.n_features_in_
    elif isinstance(stage, Window):
        names, width = stage.channel_names if stage.is_named_ else None, len(stage.channel_names)
    known = np.zeros(1) if data.real else getattr(model, "classes_", None)
    return Table(
        np.empty((0, width)),
        known,
        names,
        columns.get("label"),
        "the model",
        positions=positions,
        group_name=columns.get("group"),
    )


def as_fitted(model: Any, table: Table) -> Any:
    """Return a table's rows under the names that the model knows, if it knows any."""
    names = getattr(model, "feature_names_in_", None)
    named = names is not None and len(names) == table.X.shape[1]
    return pd.DataFrame(table.X, columns=names, copy=False) if named else table.X
