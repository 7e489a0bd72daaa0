"""Building a study's `Experiment` from its options, cutting raw readings into rows if needed."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import is_outlier_detector, is_regressor

from neurosim.learners.base import Learner
from neurosim.stages.cut import Cut, column_of
from neurosim.stages.delay import DelayLine
from neurosim.stages.options import stage_of
from neurosim.stages.window import Window
from neurosim.study import inputs
from neurosim.study.experiment import Experiment
from neurosim.study.streams import StreamExperiment


def experiment_of(
    model: Learner,
    X: ArrayLike,
    y: ArrayLike | None,
    groups: ArrayLike | None = None,
    *,
    window: int | None = None,
    hop: int | None = None,
    taps: int | None = None,
    chunk_size: int | None = None,
    **options: Any,
) -> Experiment:
    """Return the experiment that a study's options describe.

    With `window` or `taps`, the rows are raw readings. A `Window` or a `DelayLine` then turns them
    into samples once, along with any ``test`` and ``pretrain`` rows.
    """
    kind: type[Experiment] = Experiment
    if chunk_size is not None:
        kind, options["chunk_size"] = StreamExperiment, chunk_size
    if (stage := stage_of(window, hop, taps)) is None:
        return kind(model, X, y, groups, **options)
    inputs.check_learner(model, y)
    names = [name for name in ("test", "pretrain") if options.get(name) is not None]
    logs = {name: inputs.unpack(name, options[name]) for name in names}
    # A model that is pretrained keeps the stage with which it was shipped.
    readings, labels, _ = logs.get("pretrain", (X, y, groups))
    if is_outlier_detector(model) and labels is not None:
        labels = np.asarray(column_of("y", labels, len(readings)))
        options["normal"] = inputs.check_normal(labels, options.get("normal"))
        readings = _rows_where(readings, labels == options["normal"])
    stage = stage.fit(readings)
    for name, log in logs.items():
        try:
            cut = _cut(stage, model, *log)
        except ValueError as error:
            raise ValueError(f"in the {name} rows, {error}") from None
        options[name] = cut.X, cut.y, cut.groups
    return kind.from_cut(model, _cut(stage, model, X, y, groups), stage, **options)


def _cut(
    stage: Window | DelayLine, model: Learner, X: Any, y: ArrayLike | None, groups: ArrayLike | None
) -> Cut:
    """Return the samples that a fitted stage makes from some readings."""
    groups = None if groups is None else inputs.check_groups(groups, len(X))
    return stage.cut(X, y, groups, regression=is_regressor(model))


def _rows_where(readings: pd.DataFrame | np.ndarray, marks: np.ndarray) -> ArrayLike:
    """Return the marked rows. A data frame stays one, so that a stage learns its column names."""
    return readings[marks] if hasattr(readings, "columns") else np.asarray(readings)[marks]
