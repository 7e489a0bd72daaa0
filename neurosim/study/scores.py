"""The score by which a study judges models, and how scores are printed."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier, is_outlier_detector, is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import adjusted_rand_score, get_scorer, get_scorer_names

from neurosim.learners.normal_rows import NORMAL, NOVEL, normal_rows
from neurosim.reports.report import cell
from neurosim.sentences import counted
from neurosim.study.splits import Split
from neurosim.training import parameters

Scoring = str | Callable[..., float] | None
"""What ``scoring=`` takes: a scikit-learn scorer, its name, or None for the usual score."""

TOLERANCE = 0.01
"""The default tolerance, which for accuracy is one percentage point."""
DECIBELS = 0.5
"""The default tolerance of a regressor, whose score is in decibels."""
MOST_DECIBELS = 120
"""The cap on a regressor's score. On data without noise, no format could match float64's."""
OUTLIER_SPREADS = 0.5, 4.0
"""The least and the most noise in a made-up outlier, in standard deviations of each column."""
CENTRAL_90_PERCENT = 3.29
"""How many standard deviations the central 90% of a normal distribution span."""


class Score:
    """A scikit-learn scorer, or the usual score for a kind of learner. Higher is better.

    The usual score of a novelty detector is its balanced accuracy: the mean of the share of normal
    rows that it accepts and the share of other rows that it catches. A detector that calls
    everything or nothing novel scores one half. Without labels, all rows count as normal, and the
    rows to catch are made from them by adding noise.

    Parameters
    ----------
    model : Learner
        The learner, whose kind decides the usual score.
    scoring : str or callable, optional
        A scikit-learn scorer, or its name, to use instead of the usual score.
    normal : label, optional
        The label of a detector's normal rows. By default `normal_rows` picks it.
    """

    def __init__(
        self, model: BaseEstimator, scoring: Scoring = None, normal: Hashable = None
    ) -> None:
        is_known = isinstance(scoring, str) and scoring in get_scorer_names()
        if not (scoring is None or callable(scoring) or is_known):
            raise ValueError(
                "scoring must be one scikit-learn scorer, such as accuracy, balanced_accuracy or "
                f"f1_macro, not {scoring!r}"
            )
        self.scoring = scoring
        self.of_classes, self.of_values = is_classifier(model), is_regressor(model)
        self.of_novelty, self.normal = is_outlier_detector(model), normal

    @property
    def name(self) -> str:
        """The name of the score in printed text, such as "accuracy"."""
        if isinstance(self.scoring, str):
            return self.scoring.replace("_", " ")
        if self.scoring is not None:
            return getattr(self.scoring, "__name__", "score")
        if self.of_values:
            return "signal-to-error ratio"
        if self.of_novelty:
            return "balanced accuracy"
        return "accuracy" if self.of_classes else "adjusted Rand index"

    @property
    def is_share(self) -> bool:
        """Whether the score is a share of right answers, which reads best as a percentage."""
        return self.name in ("accuracy", "balanced accuracy")

    @property
    def in_decibels(self) -> bool:
        """Whether the score is a regressor's signal-to-error ratio, which is in decibels."""
        return self.of_values and self.scoring is None

    @property
    def axis_label(self) -> str:
        """The name of the score with its unit, for the axis of a chart."""
        return f"{self.name} in dB" if self.in_decibels else self.name

    def tolerance(self, given: float | None) -> float:
        """Return the `given` tolerance after checking it, or else the default for this score."""
        usual = DECIBELS if self.in_decibels else TOLERANCE
        tolerance = parameters.number("tolerance", usual if given is None else given, least=0)
        if self.is_share and tolerance >= 1:
            raise ValueError(
                f"a tolerance of {tolerance:g} would accept any {self.name}, because it is a share "
                f"of the rows. To allow a loss of {counted(round(tolerance), 'point')}, give "
                f"{round(tolerance) / 100:g}"
            )
        return tolerance

    def __call__(
        self, model: BaseEstimator, X: np.ndarray, truth: Any, answers: np.ndarray
    ) -> float:
        """Return the score of a model on the rows `X`, for which it gave these `answers`.

        `truth` holds the right answers. For a detector, None says that the rows have no labels.
        """
        if self.of_novelty:
            return self._of_detector(model, X, truth, answers)
        if self.scoring is None:
            return self.match(truth, answers)
        return float(get_scorer(self.scoring)(model, X, truth))

    def match(self, truth: np.ndarray, answers: np.ndarray) -> float:
        """Return the usual score of some answers, whatever scorer the user has given."""
        if self.of_novelty:
            return _balanced_accuracy(normal_rows(truth, self.normal), answers)
        if self.of_classes:
            return np.count_nonzero(truth == answers) / len(truth)
        if self.of_values:
            error, power = np.mean((truth - answers) ** 2), _signal_power(truth)
            return float(-10 * np.log10(max(error / power, 10 ** (-MOST_DECIBELS / 10))))
        return float(adjusted_rand_score(truth, answers))

    def _of_detector(
        self, model: BaseEstimator, X: np.ndarray, truth: Any, answers: np.ndarray
    ) -> float:
        """Return a detector's score. Rows without labels are joined by made-up outliers."""
        if truth is None:
            outliers = made_up_outliers(X)
            is_normal = np.repeat([True, False], len(X))
            X, answers = np.vstack([X, outliers]), np.r_[answers, model.predict(outliers)]
        else:
            is_normal = normal_rows(truth, self.normal)
        if self.scoring is None:
            return _balanced_accuracy(is_normal, answers)
        return float(get_scorer(self.scoring)(model, X, np.where(is_normal, NORMAL, NOVEL)))

    @property
    def baseline_name(self) -> str:
        """The baseline in words: what a model does that ignores its inputs."""
        if self.of_values:
            return "always answering the mean target"
        if self.of_classes:
            return "always answering the commonest class"
        if self.of_novelty:
            return "calling every row normal"
        return "putting all rows into one cluster"

    def baseline(self, rows: Split) -> float:
        """Return the score of a model that ignores its inputs; NaN if the scorer refuses one."""
        if self.of_novelty:
            return 0.5 if self.scoring in (None, "balanced_accuracy", "roc_auc") else math.nan
        if rows.y_train is None or rows.y_test is None:
            return 0.0 if self.scoring is None else math.nan
        constant = DummyRegressor() if self.of_values else DummyClassifier()
        answers = constant.fit(rows.X_train, rows.y_train).predict(rows.X_test)
        try:
            return self(constant, rows.X_test, rows.y_test, answers)
        except (AttributeError, TypeError, ValueError):  # A scorer may need a real learner.
            return math.nan

    def spell(self, value: float) -> str:
        """Return a score as people read it, such as 92.5% or 18.9 dB."""
        if not math.isfinite(value):
            return "-"
        if self.is_share:
            return f"{value:.1%}"
        return f"{value:z.1f} dB" if self.in_decibels else cell(value)

    def spell_with_name(self, value: float) -> str:
        """Return a score with its name, such as "92.5% accuracy"."""
        if self.is_share:
            return f"{self.spell(value)} {self.name}"
        article = "an" if self.name[0] in "aeiou" else "a"
        return f"{article} {self.name} of {self.spell(value)}"

    def gap_number(self, gap: float) -> str:
        """Return a difference between two scores without its unit, such as "1.6" for points."""
        if self.is_share:
            decimals = 2 if 0 < abs(gap) < 0.001 else 1
            return f"{100 * gap:z.{decimals}f}"
        return f"{gap:z.2f}" if self.in_decibels else cell(float(gap))

    def spell_gap(self, gap: float) -> str:
        """Return a difference between two scores with its unit, such as "1.6 points"."""
        number = self.gap_number(gap)
        if self.is_share:
            return "1 point" if number == "1.0" else f"{number} points"
        return f"{number} dB" if self.in_decibels else number


def made_up_outliers(X: np.ndarray) -> np.ndarray:
    """Return each row with noise added, from slight to gross. The same rows get the same noise."""
    X, random = np.asarray(X, np.float64), np.random.default_rng(0)
    # Quantiles estimate the standard deviation without being thrown off by a few huge values.
    spreads = np.ptp(np.quantile(X, [0.05, 0.95], axis=0), axis=0) / CENTRAL_90_PERCENT
    spreads = np.where(spreads > 0, spreads, X.std(axis=0))
    sizes = random.uniform(*OUTLIER_SPREADS, (len(X), 1))
    return X + sizes * spreads * random.standard_normal(X.shape)


def _balanced_accuracy(is_normal: np.ndarray, answers: np.ndarray) -> float:
    """Return the mean share of right answers among the normal rows and among any others."""
    is_right = (np.asarray(answers) == NORMAL) == is_normal
    kinds = [rows for rows in (is_normal, ~is_normal) if rows.any()]
    return float(np.mean([is_right[rows].mean() for rows in kinds]))


def _signal_power(truth: np.ndarray) -> float:
    """Return the power of a regressor's targets, against which its error is measured.

    This is their variance, so that a model earns nothing for learning a mere offset. Targets that
    are all equal have none, so their square is used.
    """
    return float(np.var(truth) if np.ptp(truth) else np.mean(np.square(truth))) or 1.0
