"""All that the page shows of one run, as plain lists and dicts."""

import copy
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.colors import to_hex
from sklearn.base import clone, is_regressor

from neurosim.plot.explorer import drawings, moments
from neurosim.plot.explorer.moments import Moment
from neurosim.plot.folding import input_names, layer_weights, short, shown_inputs
from neurosim.plot.plane import MOST_LEGEND_ENTRIES, Plane, shades, weights_text
from neurosim.study.experiment import Experiment
from neurosim.study.scores import DECIBELS
from neurosim.study.streams import StreamExperiment

MOST_POINTS, MOST_CHUNK_POINTS, MOST_JUDGED = 400, 60, 2000


class Timeline:
    """Trains a model beside its float64 twin, and describes up to `most` moments of that."""

    def __init__(self, experiment: Experiment, given: Any, columns: Any, most: int) -> None:
        self.experiment, X, y = experiment, experiment.X, experiment.y
        self.model = model = clone(experiment.model)
        model.random_state = model.random_state or 0
        models = [model, *[clone(model).set_params(precision=None)] * (model.precision is not None)]
        if isinstance(experiment, StreamExperiment):
            self.unit, found = "chunk", moments.of_chunks(models, experiment, most)
        elif hasattr(model, "retrace"):
            self.unit, found = "step", moments.of_steps(models, X, y, most)
        else:
            self.unit, found = "iteration", moments.of_iterations(models, X, most)
        self.moments = list(found)
        self.last = copy.copy(self.moments[-1].states[0].model)
        self.plane = Plane(self.last, X, y, columns, _names(given)) if X.shape[1] > 1 else None
        if _names(given):
            self.last.feature_names_in_ = _names(given)
        tables = layer_weights(self.moments[-1].states[-1].model.network_)
        self.views = [
            drawings.View(shown_inputs(weights), float(np.abs(weights).max()) or 1.0)
            for weights in tables
        ]
        self.folded_inputs = tables[0].shape[1] - len(self.views[0].inputs)

    def described(self) -> dict[str, Any]:
        """Return the run's frames and curves, and what they share."""
        y, curves = self.experiment.y, self._curves()
        labels: Any = (
            [] if y is None or not self.plane or is_regressor(self.model) else np.unique(y)
        )
        legend = zip(labels, self._colors(labels), strict=True) if len(labels) else ()
        return {
            "unit": self.unit,
            "sides": self._side_names,
            "inputs": input_names(self.last, self.views[0].inputs),
            "foldedInputs": self.folded_inputs,
            "reaches": [view.reach for view in self.views],
            "axes": self.plane and list(map(str, self.plane.labels)),
            "legend": [
                [short(n), color] for n, color in legend if len(labels) <= MOST_LEGEND_ENTRIES
            ],
            "colorsClusters": bool(self.plane and self.plane.matches_clusters),
            "points": [] if self.unit == "chunk" else self._points(slice(None), MOST_POINTS),
            "scoreName": self._score_name,
            "curves": curves,
            "parting": self._parting(curves),
            "frames": [self._frame(moment) for moment in self.moments],
        }

    @property
    def _side_names(self) -> list[str]:
        texts = [weights_text(state.model) for state in self.moments[-1].states]
        return ["float64" if text == "weights in float64" else text for text in texts]

    @property
    def _score_name(self) -> str:
        rows = "the test rows" if self.experiment.test else "the training rows"
        against = " against float64" * (self.experiment.y is None)
        rows = "the next chunk" if self.unit == "chunk" else rows
        return f"{self.experiment.score.axis_label}{against} on {rows}"

    def _frame(self, moment: Moment) -> dict[str, Any]:
        y, unit = self.experiment.y, drawings.focus(moment.states[0])
        focus = [*drawings.hidden_focus(moment.states[0], self.views), unit]
        dots = (
            slice(moment.learned.start, moment.coming.stop)
            if moment.learned and moment.coming
            else slice(None)
        )
        rows = _thinned(np.arange(len(self.experiment.X))[dots], MOST_JUDGED)
        sides = [
            {
                "units": drawings.units_of(state, unit, self.views[-1]),
                "hidden": drawings.hidden_of(state, self.views),
                "map": self.plane and drawings.map_of(state, self.plane, y, rows),
                "signals": list(drawings.signals_of(state, focus, self.views).items()),
            }
            for state in moment.states
        ]
        label = (
            "" if y is None else f"{y[moment.row]:.6g}" if y.dtype.kind == "f" else y[moment.row]
        )
        return {
            "time": moment.time,
            "row": moment.row,
            "label": short(label),
            "focus": unit,
            "hiddenFocus": focus[:-1],
            "events": moment.events,
            "sample": self._points(slice(moment.row, moment.row + 1), 1),
            "learned": self._points(moment.learned, MOST_CHUNK_POINTS),
            "coming": self._points(moment.coming, MOST_CHUNK_POINTS),
            "sides": sides,
        }

    def _points(self, rows: slice | None, most: int) -> list[list[Any]]:
        """Return the place and the colour of some rows."""
        if rows is None or self.plane is None:
            return []
        chosen, y = _thinned(np.arange(len(self.plane.X))[rows], most), self.experiment.y
        colors = ["#8A93A1"] * len(chosen) if y is None else self._colors(y[chosen])
        places = drawings.places(self.plane, self.plane.points[chosen])
        return [[*place, color] for place, color in zip(places, colors, strict=True)]

    def _colors(self, labels: Any) -> list[str]:
        y: Any = self.experiment.y
        if is_regressor(self.model):
            return list(map(to_hex, drawings.target_colors(labels, y)))
        return list(map(to_hex, shades(self.plane.indices(labels)))) if self.plane else []

    @cached_property
    def _judged(self) -> list[tuple[Any, list[np.ndarray]]]:
        """Each moment's truth and each model's answers; TRACED's also without its trend rule."""
        X, y = self.experiment.test or (self.experiment.X, self.experiment.y)
        judged, method = [], getattr(self.model, "method", "")
        for moment in self.moments:
            rows = _thinned(np.arange(len(X))[moment.coming or slice(None)], MOST_JUDGED)
            models = [state.model for state in moment.states]
            if "outside" in method:
                rest = "overlap" if "overlap" in method else "none"
                models += [copy.copy(model).set_params(method=rest) for model in models]
            answers = [model.predict(X[rows]) for model in models]
            judged.append((answers[-1] if y is None else y[rows], answers))
        return judged

    def _curves(self) -> list[dict[str, Any]]:
        sides = self._side_names
        names = sides + [f"{name}, without the trend rule" for name in sides]
        scores = [
            [self.experiment.score.match(y, each) for each in answers]
            for y, answers in self._judged
        ]
        return [
            {"name": names[place], "side": place % len(sides), "scores": drawings.brief(own)}
            for place, own in enumerate(np.transpose(scores))
        ]

    def _parting(self, curves: list[dict[str, Any]]) -> dict[str, Any] | None:
        """Return the first frame in which the two differ, and in what."""
        if len(self._side_names) < 2:
            return None
        flags = [bool(np.any(answers[0] != answers[1])) for _, answers in self._judged]
        why = "their answers differ"
        if is_regressor(self.model):
            flags = (np.subtract(curves[1]["scores"], curves[0]["scores"]) > DECIBELS).tolist()
            why = f"float64 is over {DECIBELS} dB ahead"
        elif self.unit == "step":
            flags, why = [moment.parts for moment in self.moments], "they choose different winners"
        return {"frame": flags.index(True), "why": why} if any(flags) else None


def _thinned(rows: np.ndarray, most: int) -> np.ndarray:
    """Return some of the rows at random, as every nth could miss a class."""
    return (
        rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, False))
    )


def _names(X: Any) -> list[Any]:
    return list(getattr(X, "columns", ()))
