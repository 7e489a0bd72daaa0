"""All that the page shows of one training run, as the lists and dicts that its scripts read."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier, is_outlier_detector, is_regressor

from neurosim.learners.normal_rows import NORMAL, normal_rows
from neurosim.plot.explorer import captions, drawings, moments, parting, summary, tables
from neurosim.plot.explorer.answer_map import AnswerMap
from neurosim.plot.explorer.drawings import LayerView
from neurosim.plot.explorer.moments import CHUNK, ITERATION, STEP, History, Moment
from neurosim.plot.explorer.vocabulary import meaning_of, vocabulary_of
from neurosim.plot.folding import input_names, layer_weights, short_names, shown_inputs
from neurosim.plot.plane import Columns, weights_text
from neurosim.reports.format_tables import range_text, step_text
from neurosim.sentences import counted
from neurosim.study.experiment import Experiment
from neurosim.study.scores import DECIBELS
from neurosim.study.streams import StreamExperiment

MOST_DOTS = 400
MOST_CHUNK_DOTS = 60
MOST_SCORED_ROWS = 2000


class MomentAnswers(NamedTuple):
    """How the models of one moment answer the rows on which they are scored.

    Attributes
    ----------
    rows : ndarray of int
        Positions among the test rows, or without any among the training rows.
    truth : ndarray
        The rows' labels. Without labels, a clusterer is held to the answers of float64, and
        all rows of a novelty detector count as normal.
    answers : list of ndarray
        Those of the model, and then of any twin.
    without_trend : list of ndarray
        For TRACED, the same without its trend rule; otherwise empty.
    """

    rows: np.ndarray
    truth: np.ndarray
    answers: list[np.ndarray]
    without_trend: list[np.ndarray]


class Timeline:
    """Trains a model beside its float64 twin, and describes some moments of that training.

    Parameters
    ----------
    experiment : Experiment
        The model, its rows and its score.
    features : sequence
        The names of the features, or nothing if they have none.
    columns : pair or None
        The two features that the map shows.
    most : int
        About how many moments to describe.
    """

    def __init__(
        self, experiment: Experiment, features: Sequence[object], columns: Columns, most: int
    ) -> None:
        self.experiment, self.X, self.y = experiment, experiment.X, experiment.y
        self.is_learned = np.ones(len(self.X), bool)
        if is_outlier_detector(experiment.model) and self.y is not None:
            self.is_learned = normal_rows(self.y, experiment.score.normal)
        self.history = self._train(most)
        self.period, self.moments = self.history.period, self.history.moments
        self.model, self.has_twin = self.history.trained[0], len(self.history.trained) > 1
        self.views = self._views(features)
        self.map = None
        if self.X.shape[1] > 1:
            names = features or [f"x{k}" for k in range(self.X.shape[1])]
            self.map = AnswerMap(self.model, self.X, self.y, columns, names, self.is_learned)

    def _train(self, most: int) -> History:
        model = clone(self.experiment.model)
        model.random_state = model.random_state or 0
        models = [model]
        if model.precision is not None:
            models.append(clone(model).set_params(precision=None))
        if isinstance(self.experiment, StreamExperiment):
            return moments.of_chunks(models, self.experiment, most)
        if hasattr(model, "retrace"):
            return moments.of_steps(models, self.X, self.y, np.flatnonzero(self.is_learned), most)
        return moments.of_iterations(models, self.X, most)

    def _views(self, features: Sequence[object]) -> list[LayerView]:
        """Choose the inputs that are drawn of each layer, by the final weights of float64."""
        network = self.history.trained[-1].network_
        views: list[LayerView] = []
        for layer, weights in zip(network.parts.layer_names, layer_weights(network), strict=True):
            inputs = shown_inputs(weights)
            if views:
                names = [f"{views[-1].layer} unit {unit}" for unit in inputs]
            else:
                names = input_names(network, features, inputs)
            views.append(LayerView(layer, inputs, names, float(np.abs(weights).max()) or 1.0))
        return views

    def described(self) -> dict[str, object]:
        """Return the run's opening text, its frames and curves, and what the frames share."""
        words, is_stream = vocabulary_of(self.model), self.period == CHUNK
        answer_map = self.map and {
            "legend": self.map.legend(),
            "notes": self.map.notes(is_stream),
            "dots": [] if is_stream else self._dots(slice(None), MOST_DOTS),
        }
        return {
            "period": self.period,
            "unit": words.unit,
            "units": words.units,
            "sides": self._side_names,
            "story": self._story(),
            "layers": self._layers(),
            "signals": self._signals(),
            "map": answer_map,
            "scoreName": self._score_name,
            "scoreIsShare": self.experiment.score.is_share,
            "curves": self._curves,
            "parting": self._parting,
            "frames": [self._frame(*pair) for pair in zip(self.moments, self._scored, strict=True)],
        }

    @property
    def _side_names(self) -> list[str]:
        return [weights_text(self.model), "float64"] if self.has_twin else ["float64"]

    @property
    def _scoring_rows(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The rows on which the models are scored, and any labels of these."""
        return self.experiment.test or (self.X, self.y)

    @property
    def _is_scored_against_twin(self) -> bool:
        """Whether the answers of float64 stand in for missing labels."""
        _, labels = self._scoring_rows
        return labels is None and not is_outlier_detector(self.model)

    @property
    def _score_name(self) -> str:
        name = self.experiment.score.axis_label
        if self._is_scored_against_twin:
            name += " against float64"
        elif self._scoring_rows[1] is None:
            name = "share that passes as normal"
        if self.period == CHUNK:
            return f"{name} on the next chunk"
        return f"{name} on the {'test' if self.experiment.test else 'training'} rows"

    def _layers(self) -> list[dict[str, object]]:
        """Return for each layer the names of its drawn inputs, and its scale of colours."""
        weights = layer_weights(self.model.network_)
        return [
            {
                "name": view.layer,
                "inputs": short_names(view.input_names),
                "fullInputs": view.input_names,
                "undrawnInputs": table.shape[1] - len(view.inputs),
                "largestWeight": view.largest_weight,
                "weightSignal": signal,
            }
            for view, table, signal in zip(
                self.views, weights, captions.weight_signals(self.model.network_), strict=True
            )
        ]

    def _signals(self) -> dict[str, dict[str, str]]:
        """Return the meaning and the format of each signal, in words."""
        signals = {}
        for name, signal_format in self.model.network_.formats.items():
            holds = ""
            if self.has_twin:
                step = step_text(signal_format)
                holds = range_text(signal_format)
                holds += ", floating point" if step == "varies" else f" in steps of {step}"
            meaning = meaning_of(name, self.model)
            signals[name] = {"meaning": meaning, "format": str(signal_format), "holds": holds}
        return signals

    def _story(self) -> dict[str, str]:
        """Return the opening paragraphs. The `stall` is empty unless no weight ever moved."""
        has_stalled = summary.has_never_moved(self.history)
        outcome = [self._final_scores(), *summary.about_learning(self.history)]
        outcome.append(summary.about_selection(self.history))
        return {
            "learner": summary.about_learner(self.model),
            "formats": summary.about_formats(self.history),
            "stall": summary.about_stall(self.history) if has_stalled else "",
            "outcome": " ".join(filter(None, outcome)),
        }

    def _final_scores(self) -> str:
        """Tell how the models score at the end, or on average over the chunks of a stream."""
        if self._is_scored_against_twin and not self.has_twin:
            return ""
        if self.period == CHUNK:
            when, scores = "On average over the chunks shown", self._scores.mean(axis=0)
        else:
            when, scores = f"After the last {self.period}", self._scores[-1]
        is_share = self.experiment.score.is_share
        own, *others = (f"{score:.1%}" if is_share else f"{score:.3g}" for score in scores)
        text = f"{when}, the {self._score_name} is {own}"
        if self.has_twin and not self._is_scored_against_twin:
            text += f", against {others[0]} in float64"
        if self.experiment.score.name == "adjusted Rand index":
            return f"{text}. That index is 1 if two groupings agree fully, and about 0 by chance."
        return f"{text}."

    def _frame(self, moment: Moment, scored: MomentAnswers) -> dict[str, object]:
        """Return all that the page shows of one moment."""
        followed = drawings.followed_units(moment.snapshots[0], self.views)
        nearby = slice(None)
        if moment.learned and moment.coming:
            nearby = slice(moment.learned.start, moment.coming.stop)
        rows = _thinned(np.arange(len(self.X))[nearby], MOST_SCORED_ROWS)
        weight_choices = [
            (view, unit, tables.telling_inputs(moment.snapshots[0], view, unit))
            for view, unit in zip(self.views, followed, strict=True)
        ]
        sides = [
            {
                "caption": self._caption(moment, scored, side),
                "layers": drawings.layers_of(snapshot, self.views, followed[-1]),
                "map": self.map and self.map.of_snapshot(snapshot, rows),
                "weights": [tables.weight_rows(snapshot, *choice) for choice in weight_choices],
                "signals": tables.signal_rows(snapshot, self.views, followed, self.X[moment.row]),
            }
            for side, snapshot in enumerate(moment.snapshots)
        ]
        return {
            "time": moment.time,
            "row": moment.row,
            "heading": self._heading(moment),
            "followed": followed,
            "sample": self._dots(slice(moment.row, moment.row + 1), 1),
            "learned": self._dots(moment.learned, MOST_CHUNK_DOTS),
            "coming": self._dots(moment.coming, MOST_CHUNK_DOTS),
            "sides": sides,
        }

    def _heading(self, moment: Moment) -> str:
        """Return the time of a moment, and the row or rows that it learned."""
        time = f"{self.period.capitalize()} {moment.time:,} of {self.moments[-1].time:,}"
        if moment.learned:
            return f"{time}: rows {moment.learned.start:,} to {moment.learned.stop - 1:,}"
        if self.period == ITERATION:
            return time
        time += f": row {moment.row:,}"
        if self.y is None or is_outlier_detector(self.model):
            return time
        if is_regressor(self.model):
            return f"{time}, with the target {self.y[moment.row]:.6g}"
        return f"{time}, of the class “{self.y[moment.row]}”"

    def _caption(self, moment: Moment, scored: MomentAnswers, side: int) -> str:
        """Tell what the model (side 0) or its twin (side 1) did at a moment."""
        snapshot = moment.snapshots[side]
        if self.period == STEP:
            label = None if self.y is None else self.y[moment.row]
            return captions.of_step(snapshot, self.X[moment.row], label)
        if self.period == ITERATION:
            return captions.of_iteration(snapshot)
        text = captions.of_chunk(snapshot)
        previous = max((each.time for each in self.moments if each.time < moment.time), default=0)
        if moment.time - previous > 1:
            text = f"This sums up {counted(moment.time - previous, CHUNK)}. {text}"
        if not is_classifier(self.model):
            return text
        without_trend = scored.without_trend[side] if scored.without_trend else None
        return f"{text} {captions.of_next_chunk(scored.truth, scored.answers[side], without_trend)}"

    def _dots(self, rows: slice | None, most: int) -> list[tuple[int, int, str]]:
        if rows is None or self.map is None:
            return []
        return self.map.dots(_thinned(np.arange(len(self.X))[rows], most))

    @cached_property
    def _scored(self) -> list[MomentAnswers]:
        """The answers of each moment's models to the rows on which they are scored."""
        X, y = self._scoring_rows
        scored = []
        for moment in self.moments:
            rows = _thinned(np.arange(len(X))[moment.coming or slice(None)], MOST_SCORED_ROWS)
            models = [snapshot.model for snapshot in moment.snapshots]
            answers, without_trend = [model.predict(X[rows]) for model in models], []
            if summary.has_trend_rule(self.model):
                method = "overlap" if "overlap" in self.model.method else "none"
                plain_models = [copy.copy(model).set_params(method=method) for model in models]
                without_trend = [model.predict(X[rows]) for model in plain_models]
            if self._is_scored_against_twin:
                truth = answers[-1]
            else:
                truth = np.full(len(rows), NORMAL) if y is None else y[rows]
            scored.append(MomentAnswers(rows, truth, answers, without_trend))
        return scored

    @cached_property
    def _scores(self) -> np.ndarray:
        """A row for each moment, with the score of each model, and then any without the trend."""
        match = self.experiment.score.match
        return np.array(
            [
                [match(scored.truth, answers) for answers in scored.answers + scored.without_trend]
                for scored in self._scored
            ]
        )

    @property
    def _curves(self) -> list[dict[str, object]]:
        sides = self._side_names
        names = sides + [f"{name}, without the trend rule" for name in sides]
        return [
            {"name": names[place], "side": place % len(sides), "scores": drawings.rounded(scores)}
            for place, scores in enumerate(self._scores.T)
        ]

    @property
    def _parting(self) -> dict[str, object] | None:
        """The first frame in which the model and its twin disagree, with the outputs there."""
        if not self.has_twin:
            return None
        if is_regressor(self.model):
            return self._first_lag()
        return self._first_other_winner() if self.period == STEP else self._first_other_answer()

    def _first_other_winner(self) -> dict[str, object] | None:
        """Find the training step in which the two runs first decide differently."""
        for frame, (time, row, snapshots, *_) in enumerate(self.moments):
            if time == self.history.parting_step:
                where = f"The two runs first decide differently in step {time:,}, on row {row:,}."
                return {"frame": frame, "where": where} | parting.describe(snapshots)
        return None

    def _first_other_answer(self) -> dict[str, object] | None:
        """Find the first iteration or chunk shown after which the runs answer a row differently."""
        X, _ = self._scoring_rows
        for frame, (moment, scored) in enumerate(zip(self.moments, self._scored, strict=True)):
            own, twin = scored.answers
            if np.any(own != twin):
                row = scored.rows[own != twin][0]
                where = (
                    f"Of the {self.period}s shown, number {moment.time:,} is the first after which "
                    "the two runs answer differently. They do so for "
                    f"{'test row' if self.experiment.test else 'row'} {row:,}."
                )
                snapshots = [parting.answering(each, X[row]) for each in moment.snapshots]
                return {"frame": frame, "where": where} | parting.describe(snapshots)
        return None

    def _first_lag(self) -> dict[str, object] | None:
        """Find the first moment at which a regressor scores clearly worse than its twin."""
        for frame, (moment, (own, twin)) in enumerate(zip(self.moments, self._scores, strict=True)):
            if twin - own > DECIBELS:
                where = (
                    f"Of the {self.period}s shown, number {moment.time:,} is the first after which "
                    f"float64 is over {DECIBELS} dB ahead. The outputs are for row {moment.row:,}."
                )
                return {"frame": frame, "where": where} | parting.describe(moment.snapshots)
        return None


def _thinned(rows: np.ndarray, most: int) -> np.ndarray:
    """Return up to `most` of the rows. They are drawn at random, as every nth may miss a class."""
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
