"""The page's map: a model's answers over a plane, with the rows and the units drawn on it."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from sklearn.base import is_classifier, is_outlier_detector, is_regressor

from neurosim.learners.base import Learner
from neurosim.learners.normal_rows import NORMAL
from neurosim.parts.resonance import OverlapUnits
from neurosim.plot.ellipsoids import outlines
from neurosim.plot.explorer.captions import center_path
from neurosim.plot.explorer.drawings import png
from neurosim.plot.explorer.moments import ModelSnapshot
from neurosim.plot.explorer.vocabulary import vocabulary_of
from neurosim.plot.folding import class_name
from neurosim.plot.maps import answer_colors
from neurosim.plot.plane import MOST_LEGEND_ENTRIES, Columns, Plane, shade, shades
from neurosim.reports.figures import FAINT

PIXELS = 72
"""The model is asked for its answer on a grid of this many points each way."""
SIDE = 1000
"""The width and the height of the map, in the coordinates that the page draws in."""
MOST_UNITS = 60
MOST_PATH_POINTS = 20
BOX_DIRECTIONS = 48


class AnswerMap:
    """Draws the models of one run in one plane.

    Parameters
    ----------
    model : Learner
        The trained model, whose scale all moments share.
    X, y, columns, names
        As `Plane` takes them.
    is_learned : ndarray of bool
        Which rows the model learns from. A novelty detector learns only the normal rows.
    """

    def __init__(
        self,
        model: Learner,
        X: np.ndarray,
        y: np.ndarray | None,
        columns: Columns,
        names: Sequence[object],
        is_learned: np.ndarray,
    ) -> None:
        self.model, self.y, self.is_learned = model, y, is_learned
        self.plane = Plane(model, X, None if is_outlier_detector(model) else y, columns, names)
        parts = model.network_.parts
        is_nearest_wins = getattr(parts.decision, "least_wins", False)
        self.units_are_points = is_nearest_wins and parts.units.weights.shape[1] == X.shape[1]
        self.units_are_boxes = isinstance(parts.units, OverlapUnits)
        self.units_are_boxes &= parts.units.weights.shape[1] == 2 * X.shape[1]

    def legend(self) -> list[tuple[str, str]]:
        """Return the name and the colour of each kind of row."""
        if is_outlier_detector(self.model):
            others = [] if self.is_learned.all() else [("other rows", FAINT)]
            return [("normal rows", to_hex(shade(NORMAL))), *others]
        if self.y is None or is_regressor(self.model):
            return []
        classes, first_rows = np.unique(self.y, return_index=True)
        if len(classes) > MOST_LEGEND_ENTRIES:
            return []
        return list(zip(map(class_name, classes), self._row_colors(first_rows), strict=True))

    def notes(self, is_stream: bool) -> str:
        """Return the sentences that tell how to read the map."""
        model, words = self.model, vocabulary_of(self.model)
        across, up = self.plane.labels
        sentences = [f"The map has {across} across and {up} upwards."]
        if self.plane.columns is None:
            sentences = [
                f"The {self.plane.X.shape[1]} features are flattened to the two directions in "
                "which the rows vary most (their principal components), so a row may seem to lie "
                "in the wrong region."
            ]
        sentences.append(self._background_note())
        if is_stream:
            sentences.append("Dots are the chunk just learned, and rings are the next chunk.")
        sentences.append("The large dot is the row that the tables follow.")
        if hasattr(model, "neurons_"):
            sentences.append(
                "Each ellipse is a neuron, in the colour of its class. It is dotted until it has "
                "learned enough rows to be mature. An arrow is the trend of its centre."
            )
        elif self.units_are_boxes:
            sentences.append("Each outline is a category's box, and the winner's is bold.")
        elif self.units_are_points:
            sentences.append(
                f"Diamonds are the {words.units}, and the winner's is larger. Each has a line "
                "back to its start if it has moved."
            )
        return " ".join(sentences)

    def _background_note(self) -> str:
        if is_outlier_detector(self.model):
            return "The background is grey where a sample would raise the alarm."
        if is_regressor(self.model):
            return "Colours run from purple for low values to yellow for high values."
        if self.plane.matches_clusters:
            return (
                "The background shows the clusters, parted by white borders. Each has the colour "
                "of its commonest class, or is grey if it has no rows."
            )
        return "The background has the colour of the model's answer at each point."

    def dots(self, rows: np.ndarray) -> list[tuple[int, int, str]]:
        """Return the two coordinates and the colour of each of some rows."""
        places = self._places(self.plane.points[rows])
        return [(x, y, color) for (x, y), color in zip(places, self._row_colors(rows), strict=True)]

    def of_snapshot(self, snapshot: ModelSnapshot, rows: np.ndarray) -> dict[str, object]:
        """Return one model's map. The classes of some `rows` give its clusters their colours."""
        plane = self.plane.of_model(snapshot.model)
        plane.match_clusters(rows)
        answers = plane.ask(snapshot.model.predict, plane.grid(PIXELS).rows).reshape(PIXELS, PIXELS)
        if is_regressor(self.model):
            colors = 0.45 + 0.55 * self._value_colors(answers)
        else:
            colors = answer_colors(plane, answers)
        return {"image": png(colors[::-1]), "units": self._units(snapshot, plane)}

    def _units(self, snapshot: ModelSnapshot, plane: Plane) -> list[dict[str, object]]:
        """Return the shape of each unit that has a place in the plane."""
        network, model = snapshot.network, snapshot.model
        weights = network.values("units", "weights")
        if not (self.units_are_points or self.units_are_boxes):
            return []
        is_empty = getattr(network.parts.units, "waiting", np.zeros(len(weights)))
        units = [u for u in range(len(weights)) if u < MOST_UNITS or u == snapshot.winner]
        units = [unit for unit in units if not is_empty[unit]]
        if hasattr(model, "neurons_"):
            shapes = self._ellipses(plane, units)
        elif self.units_are_boxes:
            one = network.values("inputs", "one")
            shapes = [{"outline": self._box(weights[unit], one)} for unit in units]
        else:
            paths = self._paths(snapshot)
            shapes = [{"path": self._of_scaled(paths[:, unit])} for unit in units]
        answers = network.answers(np.array(units, int))
        if is_classifier(model):
            answers = model.classes_[answers]
        if is_outlier_detector(model):
            answers = np.full(len(units), NORMAL)
        colors = shades(plane.answer_indices(answers))
        return [
            shape | {"unit": unit, "color": to_hex(color), "wins": unit == snapshot.winner}
            for shape, unit, color in zip(shapes, units, colors, strict=True)
        ]

    def _paths(self, snapshot: ModelSnapshot) -> np.ndarray:
        """Return the weights of all units at their start, at any times between, and now."""
        if hasattr(snapshot.model, "center_history_"):
            path = center_path(snapshot)
            count = min(len(path), MOST_PATH_POINTS)
            return path[np.linspace(0, len(path) - 1, count).round().astype(int)]
        now = snapshot.network.values("units", "weights")
        start = snapshot.start
        if len(start.parts.units.weights) != len(now):
            return now[None]
        was_empty = getattr(start.parts.units, "waiting", np.zeros(len(now)))
        return np.array([np.where(was_empty[:, None], now, start.values("units", "weights")), now])

    def _ellipses(self, plane: Plane, units: list[int]) -> list[dict[str, object]]:
        """Return the outline and the trend of some neurons of TRACED."""
        neurons, edges = plane.model.neurons_, outlines(plane)
        shapes: list[dict[str, object]] = []
        for unit in units:
            neuron = neurons[unit]
            trend = np.array([neuron.center, neuron.center + neuron.displacement])
            shapes.append(
                {
                    "outline": self._places(edges[unit][::3]),
                    "trend": self._of_scaled(trend),
                    "isImmature": neuron.count < plane.model.N0,
                }
            )
        return shapes

    def _box(self, weights: np.ndarray, one: np.ndarray) -> list[list[int]]:
        """Return the outline of an ART category: the corners that lie furthest out in the plane."""
        low, complement = np.split(weights, 2)
        high = one - complement
        edges = self.plane.of_scaled(low + np.diag(high - low)) - self.plane.of_scaled(low[None])
        angles = (np.arange(BOX_DIRECTIONS) + 0.5) * 2 * np.pi / BOX_DIRECTIONS
        directions = np.column_stack([np.cos(angles), np.sin(angles)])
        corners = self._of_scaled(np.where(directions @ edges.T > 0, high, low))
        return [list(corner) for corner in dict.fromkeys(map(tuple, corners))]

    def _row_colors(self, rows: np.ndarray) -> list[str]:
        if is_outlier_detector(self.model):
            return [to_hex(shade(NORMAL)) if self.is_learned[row] else FAINT for row in rows]
        if self.y is None:
            return [FAINT] * len(rows)
        if is_regressor(self.model):
            return [to_hex(color) for color in self._value_colors(self.y[rows])]
        return [to_hex(color) for color in shades(self.plane.indices(self.y[rows]))]

    def _value_colors(self, values: np.ndarray) -> np.ndarray:
        """Return the RGB colour of each of a regressor's values, within the targets' range."""
        targets = np.asarray(self.y)
        return colormaps["viridis"]((values - targets.min()) / (np.ptp(targets) or 1))[..., :3]

    def _of_scaled(self, rows: np.ndarray) -> list[list[int]]:
        """Return where on the map some rows of the scaled space lie, such as weights."""
        return self._places(self.plane.of_scaled(rows))

    def _places(self, points: np.ndarray) -> list[list[int]]:
        """Return points of the plane in the map's coordinates, which start at its top left."""
        shares = (points - self.plane.low) / (self.plane.high - self.plane.low)
        across, up = np.nan_to_num(shares).clip(-5, 5).T
        return np.rint(SIDE * np.column_stack([across, 1 - up])).astype(int).tolist()
