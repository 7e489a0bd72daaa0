"""Saving fitted models as versioned ``.npz`` files, without pickles.

A file says what a model is, and nothing about how it lies in memory, so later releases can read it.

- `describe` turns a model into a description of plain values and arrays, and `rebuild` turns that
  back into a model. `state` gives both the names of a network's arrays.
- `values` turns a description into a JSON document and its arrays, and back.
- `archive` keeps those on disk.
- `version_1`, `version_2` and `version_3` each convert an older file to the next format version.
"""

import os
from typing import Any

from sklearn.utils.validation import check_is_fitted

import neurosim
from neurosim.jit.fingerprint import is_users
from neurosim.learners.base import Learner
from neurosim.saving import archive, values, version_1, version_2, version_3
from neurosim.saving.describe import describe
from neurosim.saving.rebuild import rebuild

_LEARNERS = {name: getattr(neurosim, name) for name in neurosim.LEARNERS.values()}
_MIGRATIONS = {1: version_1.to_version_2, 2: version_2.to_version_3, 3: version_3.to_version_4}


def save(model: Learner, path: str | os.PathLike, *, force: bool = False) -> None:
    """Save a fitted model to a file, from which `load` restores it exactly.

    The file holds all that `partial_fit` needs, so a loaded model goes on learning as the original
    would, bit for bit.

    Parameters
    ----------
    model : Learner
        A fitted learner of this package, or a fitted `OnlineLearner` of your own.
    path : str or path-like
        The file to write. No ending is added to its name. An earlier file is replaced only once the
        new one has been written whole.
    force : bool, default False
        Whether to replace a file that is not a saved model.
    """
    if not isinstance(model, Learner):
        raise ValueError(f"save takes a neurosim learner, not {type(model).__name__}")
    check_is_fitted(model)
    arrays: archive.Arrays = {}
    document = values.encode(describe(model), arrays)
    if is_users(type(model)):  # Find out now, and not when the model is needed, whether it loads.
        try:
            rebuild(type(model), values.decode(document, arrays))
        except ValueError as error:
            raise ValueError(
                f"{type(model).__name__} would not load again, as the shapes of its parts must "
                f"follow from its parameters, features and classes: {error}"
            ) from error
    archive.write(path, document, arrays, force)


def load(path: str | os.PathLike, learner: type[Learner] | None = None) -> Any:
    """Load a model that `save` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : str or path-like
        The file to read.
    learner : class, optional
        The model's class, which is needed only for a learner of your own. A file cannot name code
        to import, so loading never runs code from a file.

    Returns
    -------
    Learner
        The fitted model.

    Raises
    ------
    ValueError
        If the file is damaged, is not a saved model, or comes from a newer release.
    """
    version, document, arrays = archive.read(path)
    with archive.reported_as_damage(path):
        for older in range(version, archive.VERSION):
            document, arrays = _MIGRATIONS[older](document, arrays)
        saved = values.decode(document, arrays)
        name, is_own = saved["learner"], "settings" in saved  # Only a user's learner has those.
    if learner is None and is_own:
        raise ValueError(f"{path} holds a {name}: give its class, as in ns.load(path, {name})")
    if learner is not None and (learner.__name__ != name or is_users(learner) != is_own):
        raise ValueError(f"{path} holds a {name}, not a {learner.__name__}")
    with archive.reported_as_damage(path):
        return rebuild(learner or _LEARNERS[name], saved)
