"""Turning the readings of a table into samples, with a window or a delay line."""

from dataclasses import replace

import pandas as pd

from neurosim.data.table import Table
from neurosim.sentences import counted
from neurosim.stages.options import Stage
from neurosim.stages.window import Window


def fit_stage(stage: Stage | None, table: Table) -> Stage | None:
    """Fit a stage, if there is one, to a table's readings and the names of its columns."""
    if stage is None:
        return None
    return stage.fit(pd.DataFrame(table.X, columns=table.feature_names, copy=False))


def staged(table: Table, stage: Stage | None) -> Table:
    """Return the samples that a fitted stage makes of a table. Without one, return the table."""
    if stage is None:
        return table
    has_real_targets = table.y is not None and table.y.dtype.kind == "f"
    cut = stage.cut(table.X, table.y, table.groups, regression=has_real_targets)
    if isinstance(stage, Window):
        table = replace(table, feature_names=stage.feature_names, present=None, starts=cut.starts)
    return replace(table, X=cut.X, y=cut.y, groups=cut.groups)


def describe_windows(window: Window, table: Table) -> str:
    """Return the note that says how many samples a window has made of a file."""
    rows, features = table.X.shape
    return (
        f"  cut {counted(rows, 'window')} of {window.length:,} readings, one every {window.hop:,}, "
        f"with {counted(features, 'feature')} each"
    )
