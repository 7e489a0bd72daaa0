"""The readings with which an export's self-test drives its window."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from neurosim.hardware.program.step import Program
from neurosim.stages.cut import Cut
from neurosim.stages.window import Window


class Log(NamedTuple):
    """Readings as firmware passes them, and the windows that they give.

    Attributes
    ----------
    readings : ndarray of shape (rows, channels)
    cut : Cut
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
        return self.cut.starts[np.unique(self.cut.recordings, return_index=True)[1]]


def sample_rows(program: Program, test: Any) -> tuple[Any, Any, Log | None]:
    """Return a test's samples and targets, and the log that a window has cut them from, if any."""
    if isinstance(test, Cut):
        return named(program.model, test.X), test.y, None
    window = program.stage if isinstance(program.stage, Window) else None
    if not isinstance(test, tuple | list) or len(test) not in ((2, 3) if window else (2,)):
        wanted = "(readings, y) or (readings, y, groups)" if window else "a pair (X, y)"
        raise ValueError(f"the rows must be {wanted}, with y None where there are no labels")
    if window is None or _are_features(window, test[0]):
        return test[0], test[1], None
    cut = window.cut(*test, regression=program.is_real)
    return named(program.model, cut.X), cut.y, Log(window.as_passed(test[0]), cut)


def named(model: Any, X: np.ndarray) -> Any:
    """Return rows with the names of the model's features, if it was trained with some."""
    names = getattr(model, "feature_names_in_", None)
    return X if names is None else pd.DataFrame(X, columns=names)


def _are_features(window: Window, rows: Any) -> bool:
    """Tell rows that are already cut. Where the widths are alike, only names can show that."""
    names = list(getattr(rows, "columns", ()))
    if window.is_named_ and set(window.channel_names) <= set(names):
        return False
    fits_only_features = np.shape(rows)[1:] == (len(window.columns_),) != (len(window.channels_),)
    return fits_only_features or names == window.feature_names
