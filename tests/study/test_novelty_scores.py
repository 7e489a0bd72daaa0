"""The score of a novelty detector."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import neurosim as ns
from neurosim.learners.normal_rows import normal_rows
from neurosim.study.scores import Score

ROWS = np.random.default_rng(0).normal(size=(600, 4))


class Always(OutlierMixin, BaseEstimator):
    def __init__(self, answer):
        self.answer = answer

    def predict(self, X):
        return np.full(len(X), self.answer)


@pytest.mark.parametrize(
    ("labels", "normal", "expected"),
    [
        (["ok", "worn", "ok"], None, [True, False, True]),
        ([0, 0, 1], None, [True, True, False]),
        ([-1, -1, 1], None, [False, False, True]),
        ([0, 0, 1], 1, [False, False, True]),
    ],
)
def test_which_rows_are_normal(labels, normal, expected):
    assert normal_rows(labels, normal).tolist() == expected


def test_labelled_rows_score_as_in_scikit_learn():
    model = ns.Novelty(0.1, random_state=0).fit(ROWS[:300])
    is_normal = np.arange(300) >= 50
    X, labels = ROWS[300:] + 1.5 * ~is_normal[:, None], np.where(is_normal, "ok", "worn")
    answers = model.predict(X)
    assert Score(model)(model, X, labels, answers) == balanced_accuracy_score(
        is_normal, answers == 1
    )
    assert Score(model, "roc_auc")(model, X, labels, answers) == roc_auc_score(
        is_normal, model.decision_function(X)
    )


def test_without_labels_a_useless_detector_scores_one_half():
    def score(model):
        return Score(model)(model, ROWS[300:], None, model.predict(ROWS[300:]))

    assert score(Always(1)) == score(Always(-1)) == 0.5
    assert score(ns.Novelty(random_state=0).fit(ROWS[:300])) > 0.7
