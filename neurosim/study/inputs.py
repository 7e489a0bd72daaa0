"""Checking the rows, labels and groups of a study, and finding the splitter that suits them."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import is_classifier, is_outlier_detector, is_regressor
from sklearn.utils import check_array, check_X_y
from sklearn.utils.multiclass import check_classification_targets

from neurosim.data.messages import first_few
from neurosim.learners.base import Learner
from neurosim.learners.normal_rows import normal_label
from neurosim.study.order import memory_of
from neurosim.study.scores import Score
from neurosim.study.splits import Groups, Splitter, Stretches, UnbrokenStretch
from neurosim.training.frames import by_name, unmasked

FEWEST_GROUPS = 3
"""A study needs one group to train on, one to choose settings on, and one to check that choice."""
LONGEST_GAP = 0.1
"""The gap on either side of a held-out stretch takes at most this share of a class's rows."""

Pair = tuple[np.ndarray, np.ndarray | None]
"""Samples, and their labels if they have any."""
OtherRows = (
    tuple[ArrayLike, ArrayLike | None] | tuple[ArrayLike, ArrayLike | None, ArrayLike | None]
)
"""What ``test=`` and ``pretrain=`` take: rows, their labels, and perhaps their groups."""
Overlap = tuple[np.ndarray, int]
"""The first reading of each window, and how many readings a window covers."""


def check_learner(model: object, y: ArrayLike | None) -> None:
    """Raise an error if `model` is no learner, or if it needs labels and has none."""
    if not isinstance(model, Learner):
        raise ValueError(f"a study takes a neurosim learner, such as ns.LVQ(), not {model!r}")
    if y is None and is_classifier(model):
        raise ValueError(f"{type(model).__name__} is a classifier, so it needs labels")
    if y is None and is_regressor(model):
        raise ValueError(f"{type(model).__name__} is a regressor, so it needs targets")


def check_rows(model: Learner, X: Any, y: Any) -> Pair:
    """Check samples and their labels, and return them as arrays."""
    X, y = model.as_rows(unmasked("X", X)), unmasked("y", y)
    if y is None:
        return check_array(X, input_name="X"), None
    X, y = check_X_y(X, y, y_numeric=is_regressor(model))
    if not is_regressor(model):
        check_classification_targets(y)
    return X, y


def unpack(name: str, rows: OtherRows) -> tuple[Any, Any, Any]:
    """Return the ``X``, the ``y`` and any groups of the ``test`` or ``pretrain`` rows."""
    if not isinstance(rows, tuple | list) or len(rows) not in (2, 3):
        raise ValueError(
            f"{name} must be a pair (X, y), with y None where there are no labels, or "
            "(X, y, groups)"
        )
    return rows[0], rows[1], rows[2] if len(rows) == 3 else None


def check_other(
    model: Learner, name: str, rows: OtherRows, training: Pair, columns: pd.Index | None
) -> Pair:
    """Check the ``test`` or ``pretrain`` rows against the `training` rows, and return them.

    If both are data frames, the columns are put into the order of the training rows' `columns`.
    """
    (X, y, _), (known, labels) = unpack(name, rows), training
    X, y = check_rows(model, by_name(X, columns), y)
    if X.shape[1] != known.shape[1]:
        raise ValueError(
            f"the {name} rows have {X.shape[1]} features, not {known.shape[1]} as the training "
            "rows do"
        )
    if is_outlier_detector(model):  # It may learn without labels, and be tested with them.
        return X, y
    if (y is None) != (labels is None):
        raise ValueError(f"the {name} rows need labels if, and only if, the training rows have any")
    if name != "test" or y is None or labels is None or is_regressor(model):
        return X, y
    if not set(y.tolist()) & set(labels.tolist()):
        raise ValueError(
            "the test rows have no class in common with the training rows: check that both spell "
            "their labels alike"
        )
    return X, y


def check_groups(groups: ArrayLike, rows: int, name: str = "groups") -> np.ndarray:
    """Check that there is a group for each of so many `rows`, and return them as an array."""
    given = unmasked(name, groups)
    values = np.asarray(given, object)  # Else NumPy would turn a NaN among names into a name.
    if values.shape not in ((rows,), (rows, 1)):
        by_dimensions = {0: repr(groups), 1: f"{values.size:,} values"}
        found = by_dimensions.get(values.ndim, f"an array of shape {values.shape}")
        raise ValueError(f"{name} must hold one value for each of the {rows:,} rows, not {found}")
    missing = np.flatnonzero(pd.isna(values))
    if len(missing):
        raise ValueError(
            f"{name} has no value for row {missing[0]:,}, counting from 0: give every row a "
            "group, or leave such rows out"
        )
    return np.asarray(given).ravel()


def check_other_groups(name: str, rows: OtherRows, own: np.ndarray | None) -> np.ndarray | None:
    """Return any groups of the ``test`` or ``pretrain`` rows, which must not be among `own`."""
    X, _, groups = unpack(name, rows)
    if groups is None:
        return None
    groups = check_groups(groups, len(X), f"the groups of {name}")
    if own is not None and (shared := set(map(str, groups)) & set(map(str, own))):
        raise ValueError(
            f"group {min(shared)} is among both the training rows and the {name} rows, so its "
            "score would not be that of a new group: leave it out of one, or give no groups"
        )
    return groups


def check_normal(labels: np.ndarray, normal: Hashable) -> Hashable:
    """Return the label of a detector's normal rows, which is `normal` if that is given."""
    wanted = normal_label(labels) if normal is None else normal
    present = pd.unique(labels).tolist()
    # A command line gives the label as text.
    own = [label for label in present if wanted in (label, str(label))]
    if not own:
        known = first_few(present, 10)
        raise ValueError(
            f"no training row has the normal label {wanted!r}: "
            f"give --normal (normal=) with one of {known}"
        )
    return own[0]


def telling_labels(y: np.ndarray | None, score: Score) -> np.ndarray | None:
    """Return the labels `y`, or None if they cannot tell a good detector from a useless one.

    That is so if all rows are normal: a detector that never raises an alarm would get them all
    right.
    """
    is_all_normal = score.of_novelty and y is not None and (y == score.normal).all()
    return None if is_all_normal else y


def splitter_for(
    X: np.ndarray, y: np.ndarray | None, of_values: bool, overlap: Overlap | None
) -> Splitter:
    """Return the splitter for rows without groups: in stretches for a recording, else at random.

    `of_values` says that `y` holds a regressor's targets, and `overlap` that the rows are windows.
    """
    classes = np.zeros(len(X), int)
    if y is not None and not of_values:
        classes = np.unique(y, return_inverse=True)[1]
    kind = UnbrokenStretch if of_values else Stretches
    if overlap is not None:
        return kind(classes, np.asarray(overlap[0]), np.full(len(X), overlap[1]))
    memory = memory_of(X, classes, y if of_values else None)
    if not memory:
        return Splitter(classes)
    longest = (LONGEST_GAP * np.bincount(classes)[classes]).astype(int)
    return kind(classes, np.arange(len(X)), 1 + np.minimum(memory, longest))


def group_splitter(
    groups: np.ndarray, classes: np.ndarray, y: np.ndarray | None, learned: np.ndarray
) -> Groups:
    """Return the splitter that keeps groups apart, or raise an error if they are too few.

    `learned` is a mask of the rows that may be learned. Each of their classes needs at least two
    groups.
    """
    numbers, names = pd.factorize(groups)
    if len(names) < FEWEST_GROUPS:
        raise ValueError(
            f"a study needs at least {FEWEST_GROUPS} groups to hold some out, but the rows have "
            f"{len(names)}: record more, or give no groups to be scored on the same ones"
        )
    groups_per_class = pd.Series(numbers[learned]).groupby(classes[learned]).nunique()
    if y is not None and groups_per_class.min() == 1:
        row = np.flatnonzero(classes == groups_per_class.idxmin())[0]
        raise ValueError(
            f"group {groups[row]} holds all rows of class {y[row]}, so that class cannot be both "
            "learned and tested: record it in a second group, or leave it out"
        )
    if not learned.all():  # To a detector, the rows are of two kinds only.
        classes = np.where(learned, 0, 1)
    return Groups(classes, numbers, learned)
