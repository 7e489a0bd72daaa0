"""Reading new rows for a saved model, whose ``columns_`` describe the file it was trained on."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from neurosim.cli._data import DataOptions, announce
from neurosim.cli._staging import staged
from neurosim.data.table import Positions, Table
from neurosim.data.tables import load_built_in, load_test_table, load_unlabelled
from neurosim.learners.base import Learner
from neurosim.stages.delay import DelayLine
from neurosim.stages.options import Stage
from neurosim.stages.window import Window


def remember_columns(model: Learner, table: Table) -> None:
    """Store the columns of the training file in a model. Give the model its stage first."""
    positions = tuple(table.positions) if table.positions else None
    model.columns_ = {"label": table.label_name, "positions": positions, "group": table.group_name}
    if hasattr(model, "stage_"):
        model.columns_["signal"] = table.feature_names
    elif table.feature_names:
        model.feature_names_in_ = np.array(table.feature_names, object)


def stage_for(model: Learner, data: DataOptions) -> Stage | None:
    """Return the window or delay line of a saved model, and refuse options that ask for another."""
    stage = getattr(model, "stage_", None)
    if stage is None and data.window is None:
        return data.stage  # A model without a stage can still be fed from a delay line.
    trained_with = {}
    if isinstance(stage, Window):
        trained_with = {"window": stage.length, "hop": stage.hop}
    elif isinstance(stage, DelayLine):
        trained_with = {"taps": stage.taps}
    for name in "window", "hop", "taps":
        given = getattr(data, name)
        if given not in (None, trained_with.get(name)):
            options = " ".join(f"--{each} {value}" for each, value in trained_with.items())
            raise ValueError(
                f"--{name} {given} does not suit the model, which was trained with "
                f"{options or 'no window'}: leave the option out, or train a new model"
            )
    return stage


def readings_for(model: Learner, data: DataOptions, labelled: bool, err: bool = False) -> Table:
    """Read a file so that its columns match those a model was trained on, and print what it has.

    If the rows need not be `labelled`, they have labels only where the file has usable ones. With
    `err`, the account of the file goes to standard error.
    """
    stage, data = stage_for(model, data), data.suited_to(model)
    if data.is_built_in:
        return announce(load_built_in(data.source), stage, err)
    training = _training_table(model, stage, data)
    read = load_test_table if labelled and training.y is not None else load_unlabelled
    return announce(read(data.source, training, **data.reading), stage, err)


def samples_for(model: Learner, data: DataOptions, labelled: bool) -> Table:
    """Return the rows of `readings_for`, after the model's stage has made samples of them."""
    return staged(readings_for(model, data, labelled), stage_for(model, data))


def explicit_options(data: DataOptions, table: Table) -> DataOptions:
    """Return options that give the table of `readings_for` without the help of the saved model."""
    positions = table.positions
    if not positions:
        return data
    used = {*positions.features, positions.label, positions.group}
    columns: dict[str, Any] = {  # These may be indexes, which the command line gives as text.
        "label": table.label_name or positions.label,
        "group": table.group_name or positions.group,
        "drop": tuple(column for column in range(positions.width) if column not in used),
    }
    return replace(data, no_label=table.y is None, **columns)


def named_rows(model: Learner, table: Table) -> pd.DataFrame | np.ndarray:
    """Return a table's features under the column names that the model knows, if it knows any."""
    names = getattr(model, "feature_names_in_", None)
    if names is None or len(names) != table.X.shape[1]:
        return table.X
    return pd.DataFrame(table.X, columns=names, copy=False)


def _training_table(model: Learner, stage: Stage | None, data: DataOptions) -> Table:
    """Return a table without rows that stands for the file that a model was trained on."""
    columns = getattr(model, "columns_", {})
    positions = Positions(*columns["positions"]) if columns.get("positions") else None
    if positions and data.group is not None:  # The option names the new file's own column.
        positions = positions._replace(group=None)
    if stage is None:
        names = list(getattr(model, "feature_names_in_", ())) or None
        width = model.n_features_in_
    elif isinstance(stage, Window):
        names = stage.channel_names if stage.is_named_ else None
        width = len(stage.channel_names)
    else:
        names, width = columns.get("signal"), 1
    return Table(
        X=np.empty((0, width)),
        y=np.zeros(1) if data.real else getattr(model, "classes_", None),
        feature_names=names,
        label_name=columns.get("label"),
        source="the model",
        positions=positions,
        group_name=columns.get("group"),
    )
