"""Fitted models as versioned ``.npz`` files, without pickles.

A file says what a model is, and nothing of how it lies in memory. `describe` turns a model into
a description and `rebuild` turns it back, with the names in `state`. `values` makes JSON and
arrays of a description, and `archive` keeps those on disk. `version_1` and the like convert
older files.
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
    """Write a fitted model, with all that `partial_fit` needs to go on to the bit.

    Parameters
    ----------
    model : Learner
        One of this package's, or an `OnlineLearner` of your own.
    path : str or path-like
        Used as it is, and replaced only once the whole file is written.
    force : bool, default False
        Whether to replace a file that is not a saved model.
    """
    if not isinstance(model, Learner):
        raise ValueError(f"save takes a neurosim learner, not {type(model).__name__}")
    check_is_fitted(model)
    arrays: archive.Arrays = {}
    document = values.encode(describe(model), arrays)
    if is_users(type(model)):
        try:
            rebuild(type(model), values.decode(document, arrays))
        except ValueError as error:
            raise ValueError(
                f"{type(model).__name__} would not load again, as the shapes of its parts must "
                f"follow from its parameters, features and classes: {error}"
            ) from error
    archive.write(path, document, arrays, force)


def load(path: str | os.PathLike, learner: type[Learner] | None = None) -> Any:
    """Read a model that `save` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : str or path-like
    learner : class, optional
        That of a learner of your own. A file never names code to import.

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
        name, own = saved["learner"], "settings" in saved
    if learner is None and own:
        raise ValueError(f"{path} holds a {name}: give its class, as in ns.load(path, {name})")
    if learner is not None and (learner.__name__ != name or is_users(learner) != own):
        raise ValueError(f"{path} holds a {name}, not a {learner.__name__}")
    with archive.blaming(path):
        return rebuild(learner or _LEARNERS[name], saved)
