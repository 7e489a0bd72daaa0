"""Fitted models as versioned ``.npz`` files, without pickles.

A file says what a model is, and nothing of how it lies in memory. `describing` turns a model into
a description and `rebuilding` turns it back, with the names in `state`. `values` makes JSON and
arrays of a description, and `archive` keeps those on disk. `version_1` converts older files.
"""

import os
from typing import Any

from sklearn.utils.validation import check_is_fitted

import neurosim
from neurosim.io.saving import archive, values, version_1
from neurosim.io.saving.describing import describe
from neurosim.io.saving.rebuilding import rebuild
from neurosim.learners.base import Learner

_LEARNERS = {name: getattr(neurosim, name) for name in neurosim.LEARNERS.values()}
_MIGRATIONS = {1: version_1.to_version_2}  # Each leads to the next version.


def save(model: Learner, path: str | os.PathLike, *, force: bool = False) -> None:
    """Write a fitted model, with all that `partial_fit` needs to go on to the bit.

    Parameters
    ----------
    model : Learner
        One of this package's. Pickle a learner of your own.
    path : str or path-like
        Used as it is, and replaced only once the whole file is written.
    force : bool, default False
        Whether to replace a file that is not a saved model.
    """
    if _LEARNERS.get(type(model).__name__) is not type(model):
        raise ValueError(f"save takes one of {', '.join(_LEARNERS)}, not {type(model).__name__}")
    check_is_fitted(model)
    arrays: archive.Arrays = {}
    archive.write(path, values.encode(describe(model), arrays), arrays, force)


def load(path: str | os.PathLike) -> Any:
    """Read a model that `save` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    Learner
        Fitted. A damaged, foreign or newer file raises ``ValueError``.
    """
    version, document, arrays = archive.read(path)
    with archive.blaming(path):
        for older in range(version, archive.VERSION):
            document, arrays = _MIGRATIONS[older](document, arrays)
        saved = values.decode(document, arrays)
        return rebuild(_LEARNERS[saved["learner"]], saved)
