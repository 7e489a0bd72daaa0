"""The rows that a user gives for a self-test or a measurement.

For a model with a window they may be a log of raw readings, which is cut into samples here.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from neurosim.hardware.program.step import Program
from neurosim.learners.base import Learner
from neurosim.stages.cut import Cut
from neurosim.stages.window import Window


class SensorLog(NamedTuple):
    """A sensor log as firmware passes it, and the windows that it gives.

    Attributes
    ----------
    readings : ndarray of shape (rows, channels)
        Each reading times its scale, as a whole number.
    cut : Cut
        The features and the position of each window.
    """

    readings: np.ndarray
    cut: Cut

    @property
    def ends(self) -> np.ndarray:
        """The last row of each window."""
        return self.cut.starts + self.cut.length - 1

    @property
    def restarts(self) -> np.ndarray:
        """The first row of each recording."""
        _, first_windows = np.unique(self.cut.recordings, return_index=True)
        return self.cut.starts[first_windows]


def sample_rows(program: Program, test: Any) -> tuple[Any, Any, SensorLog | None]:
    """Return the samples and targets of a test, and its log if the samples were cut from one."""
    if isinstance(test, Cut):
        return named(program.model, test.X), test.y, None
    window = program.stage if isinstance(program.stage, Window) else None
    lengths = (2, 3) if window else (2,)
    if not isinstance(test, tuple | list) or len(test) not in lengths:
        wanted = "(readings, y) or (readings, y, groups)" if window else "a pair (X, y)"
        raise ValueError(f"the rows must be {wanted}, with y None where there are no labels")
    rows, targets = test[:2]
    if window is None or _are_features(window, rows):
        return rows, targets, None
    cut = window.cut(*test, regression=program.is_regressor)
    return named(program.model, cut.X), cut.y, SensorLog(window.as_passed(rows), cut)


def named(model: Learner, X: np.ndarray) -> np.ndarray | pd.DataFrame:
    """Return rows as a table with the model's feature names, if the model was trained on one."""
    names = getattr(model, "feature_names_in_", None)
    return X if names is None else pd.DataFrame(X, columns=names)


def _are_features(window: Window, rows: ArrayLike) -> bool:
    """Tell whether rows hold a window's features, and not raw readings.

    Their width shows this, unless there are as many features as channels. Then only names can.
    """
    names = list(getattr(rows, "columns", ()))
    if window.is_named_ and set(window.channel_names) <= set(names):
        return False
    features, channels = len(window.columns_), len(window.channels_)
    fits_only_features = features != channels and np.shape(rows)[1:] == (features,)
    return fits_only_features or names == window.feature_names
