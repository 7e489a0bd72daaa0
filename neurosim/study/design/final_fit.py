"""The model that may ship, and its check. The rows that confirm a design play no part in that."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from neurosim.study.design.field_rate import FieldRate, field_rate
from neurosim.study.experiment import Experiment, Trial
from neurosim.study.runs import Setup
from neurosim.study.scores import Score
from neurosim.training.warnings import collect_faults


class FinalFit(NamedTuple):
    """A model that is trained on all rows but the confirming ones, and is set to its field rate.

    Attributes
    ----------
    setup : Setup
    trial : Trial
    as_trained : Learner
        An unfitted copy, with the rate of the training.
    field : FieldRate
    """

    setup: Setup
    trial: Trial
    as_trained: Any
    field: FieldRate


def final_fit(setup: Setup, whole: Experiment, score: Score) -> FinalFit | str:
    """Train a setup for shipping, or say in a few words why it cannot ship."""
    trial = setup.trial(whole, 0)
    if trial.error:
        return "fails to train"
    model, (X, _, y, _) = trial.model, whole.split(0)
    with collect_faults():
        if len(np.unique(model.predict(X))) == 1:
            return "gives one answer"
    as_trained, field = clone(model), field_rate(model, X, np.asarray(y), score)
    if field is None:
        return "cannot go on learning"
    if field.rate is not None:
        model.set_params(learning_rate=field.rate)
    return FinalFit(setup, trial, as_trained, field)
