"""Every value on a page is held against the simulator's value for the unit that the page names.

Which unit a value belongs to is what is on trial, so the judge does not ask the step. It takes the
named unit's row out of the compiled network, and calls the equations on that row alone.
"""

import base64
import io
from collections import defaultdict
from typing import Annotated, NamedTuple

import numpy as np
import pytest
from matplotlib import colormaps
from matplotlib.colors import to_rgb
from numpy.testing import assert_allclose
from pages import explored, numbers
from PIL import Image
from sklearn.base import ClassifierMixin, clone
from support import quiet, split

import neurosim as ns
from neurosim.datapath.interpreter import Probe
from neurosim.network import (
    SIGN,
    DistanceUnits,
    InputUnits,
    Labels,
    Parts,
    Signal,
    WinnerTakeAll,
    equation,
)
from neurosim.network.signals import difference, input_, output, rate, update, weight
from neurosim.parts import attract_repel, delta_rule, error_correction, reinforcement, resonance
from neurosim.parts.ellipsoids.ellipsoid_units import score_of
from neurosim.plot.explorer.drawings import png
from neurosim.plot.folding import shown_inputs
from neurosim.plot.plane import shades
from neurosim.training.watcher import Watcher

WINE, _, WINE_Y, _ = split("wine")
IRIS, _, IRIS_Y, _ = split("iris")
WINE, WINE_Y = WINE[:40], WINE_Y[:40]
WEIGHT_COLORS = colormaps["RdBu"](np.arange(256))[:, :3]
gain = Signal("gain")


@equation(output, output, rate)
def relative_gain(own, other, r):
    return gain(r * other / (own + other))


@equation(weight.row, SIGN, gain, input_.row)
def move(w, t, g, x):
    w[:] = weight(w + update(t * g * difference(x - w)))


class GainsFirst(NamedTuple):
    """A rule of one's own, whose gains each read two units, and come before both moves."""

    labels: Annotated[np.ndarray, Labels()]

    def learn(self, path, units, x, winner, target, r):
        d, rival = units.outputs, (target + 1) % 3
        pull = relative_gain(path, d[target], d[rival], r)
        push = relative_gain(path, d[rival], d[target], r)
        move(path, units.weights[rival], -1, push, x)
        move(path, units.weights[target], 1, pull, x)
        return True


class Own(ClassifierMixin, ns.OnlineLearner):
    def __init__(
        self, learning_rate=0.1, epochs=1, shuffle=True, precision=None, scale=None, random_state=0
    ):
        self.learning_rate, self.epochs, self.shuffle = learning_rate, epochs, shuffle
        self.precision, self.scale, self.random_state = precision, scale, random_state

    def wire(self, samples, targets, random):
        units = DistanceUnits.starting_at(random.uniform(0.3, 0.7, (3, samples.width)))
        return Parts(InputUnits(samples.width), units, WinnerTakeAll(), GainsFirst(np.arange(3)))


def values_in(probe):
    """Return each signal's real values in order, with a sum at its end."""
    values = defaultdict(list)
    for term, codes, _ in probe.casts:
        codes = codes[..., -1] if term.operation == "sum" else codes
        values[term.signal].append(np.ravel(probe.datapath.formats[term.signal].decode(codes)))
    return values


def forward_alone(network, x, unit):
    """Return the signals of a layer from which all other units were taken out."""
    parts, probe = network.copy().parts, Probe(network.datapath.copy())
    alone = {
        name: value[unit : unit + 1]
        for layer, name, field, value in parts.all_fields()
        if layer == "units" and field.per_unit
    }
    units = parts.units._replace(**alone)
    if hasattr(units, "used"):
        units.used[0] = len(units.weights)
    if len(units.weights):
        units.respond(probe, x)
        if hasattr(units, "means"):
            parts.decision.decide(probe, units, 0)
        if hasattr(units, "norms"):
            resonance.category_norm(probe, units.weights[0], parts.decision.alpha)
    return {name: rows[0] for name, rows in values_in(probe).items()}


def learning_alone(network, step, unit):
    """Return the signals of one unit's update, from the rule's equations."""
    parts, probe = network.copy().parts, Probe(network.datapath.copy())
    units, rule, x, r, target = parts.units, parts.rule, step.seen, step.rate, step.target
    if unit == len(units.weights):  # A new category.
        return {"weight": network.formats["input"].decode(x)}
    units.respond(Probe(probe.datapath), x)
    w, s = units.weights[unit], units.outputs
    is_target = target == (unit if len(s) > 1 else 1)
    t = 1 if is_target else -1
    match type(rule).__name__:
        case "ErrorCorrection":
            error_correction.correct_weights(probe, w, t, r, x)
            error_correction.correct_bias(probe, units.biases[unit], t, r)
        case "Reinforcement" if rule.gamma:
            reinforcement.conserve_weights(probe, w, t, r, x, len(x))
        case "Reinforcement":
            error_correction.correct_weights(probe, w, t, r, x)
        case "DeltaRule":
            g = delta_rule.sigmoid_gain(probe, int(is_target), s[unit], r)
            delta_rule.step_weights(probe, w, g, x)
            delta_rule.step_bias(probe, units.biases[unit], g)
        case "AttractRepel":
            t = 1 if rule.labels[unit] == target else -1
            own = rule.own_rates[unit] if len(rule.own_rates) else r
            attract_repel.move(probe, w, t, own, x)
            if len(rule.own_rates):
                attract_repel.adapt_rate(probe, own, t, r)
        case "Resonance":
            resonance.learn_fast(probe, w, x)
        case "GainsFirst":
            other = (target + 1) % 3 if is_target else target
            move(probe, w, t, relative_gain(probe, s[unit], s[other], r), x)
        case _:  # A filter has one unit.
            rule.learn(probe, units, x, 0, target, r)
    return {name: rows[0] for name, rows in values_in(probe).items()}


def hold(side, forward, learning, inputs, width, given=()):
    """Hold all of a page's signals against those of the unit. Return their names."""
    names = set()
    for shown in side["signals"]:
        name = shown["signal"]
        right = (learning if shown["learning"] else forward).get(name)
        if shown["cells"] and not (right is None and name in given):
            right = right[inputs] if len(right) == width else right
            assert_allclose(numbers(shown["cells"]), right[:4], 1e-5, 1e-12, err_msg=name)
            names.add(name)
    return names


def hold_weight_table(rows, run, inputs, before, weights_after, unit):
    """Hold the table of a unit's weights against the compiled networks around the step."""
    weights_before, names = before.values("units", "weights"), run["layers"][0]["fullInputs"]
    assert rows
    for row in (row for row in rows if not row.get("isBias")):
        place = unit, inputs[names.index(row["name"])]
        assert_allclose(float(row["after"]["value"]), weights_after[place], 1e-5)
        if unit < len(weights_before):
            assert_allclose(float(row["before"]["value"]), weights_before[place], 1e-5)
        else:
            assert row["before"] is None


def networks_around(model, X, y, times):
    """Return for some steps the compiled network before each, the step, and the network after."""
    with quiet():
        stops = {time - back for time in times for back in (1, 2) if time >= back}
        run = model.fit(X, y).retrace(X, y, Watcher(stops))
    return {
        time: (run.around[time - 2][1], run.steps[time - 1], run.around[time - 1][1])
        for time in times
        if time > 1 and time - 1 in run.steps
    }


TWO_CLASSES = WINE_Y == 1
ONLINE = {
    "perceptron": (ns.Perceptron(), WINE_Y, {"update", "bias"}),
    "two classes": (ns.Perceptron(), TWO_CLASSES, {"update", "bias"}),
    "single-layer": (ns.SingleLayerNet(), WINE_Y, {"error", "slope", "delta", "gain", "bias"}),
    "lvq": (ns.LVQ(rule="lvq2.1", window=0.9), WINE_Y, {"difference", "update"}),
    "olvq1": (ns.LVQ(rule="olvq1"), WINE_Y, {"update", "rate"}),
    "art": (ns.FuzzyART(), None, {"norm"}),
    "artmap": (ns.FuzzyARTMAP(), WINE_Y, {"norm"}),
    "mark one": (ns.MarkI(), WINE_Y, {"update"}),
    "lms": (ns.LMS(), WINE[:, 0] / 15, {"error", "gain"}),
    "own": (Own(), WINE_Y, {"gain", "update"}),
}


@pytest.mark.parametrize(("model", "y", "expected"), ONLINE.values(), ids=ONLINE)
def test_a_step_shows_the_named_units_values(model, y, expected):
    model = clone(model).set_params(precision=10, scale="minmax", epochs=1, random_state=0)
    run = explored(model, WINE, y, frames=16)
    times = [frame["time"] for frame in run["frames"]]
    sides = [
        networks_around(clone(model).set_params(precision=p), WINE, y, times) for p in (10, None)
    ]
    inputs = shown_inputs(sides[1][times[-1]][2].values("units", "weights"))
    held = set()
    for frame in run["frames"][1:]:
        for side, networks in zip(frame["sides"], sides, strict=True):
            (before, step, after), unit = networks[frame["time"]], frame["followed"][-1]
            forward = forward_alone(before, step.seen, unit)
            forward["input"] = before.formats["input"].decode(step.seen)
            learning = learning_alone(before, step, unit) if unit in step.updated else {}
            held |= hold(side, forward, learning, inputs, len(step.seen), {"rate", "target"})
            weights = after.values("units", "weights")
            if learning:  # The judge agrees with the compiled loop.
                assert_allclose(learning["weight"], weights[unit], 1e-9, 1e-12)
            if learning:
                hold_weight_table(side["weights"][-1], run, inputs, before, weights, unit)
            drawn = side["layers"][-1]["units"]
            assert_allclose(side["layers"][-1]["weights"], weights[np.ix_(drawn, inputs)], 1e-3)
            assert unit in drawn or unit >= len(weights)
    assert held >= {"input", "accumulator", "output", "weight", *expected}


@pytest.mark.parametrize(
    "model",
    [
        ns.Perceptron(average=True),
        ns.Perceptron(device=ns.Device(noise=0.3, decay=0.01)),
        ns.SingleLayerNet(batch_size=2),
    ],
    ids=["averaged", "device", "batches"],
)
def test_the_weights_and_bias_shown_are_those_that_the_unit_is_left_with(model):
    model = clone(model).set_params(precision=10, scale="minmax", epochs=1, random_state=0)
    frames = explored(model, WINE, WINE_Y, frames=16)["frames"]
    networks, held = networks_around(model, WINE, WINE_Y, [f["time"] for f in frames]), set()
    for frame in frames[1:]:
        after, unit, side = networks[frame["time"]][2], frame["followed"][-1], frame["sides"][0]
        assert f"{unit} and {unit}." not in side["caption"]  # A device writes a unit again.
        drawn = side["layers"][-1]["weights"][unit]
        left = {"weight": drawn[:4], "bias": [after.values("units", "biases")[unit]]}
        for row in side["signals"]:
            if row["signal"] in left and row["learning"] and row["cells"]:
                assert_allclose(numbers(row["cells"]), left[row["signal"]], 1e-3)
                held.add((row["signal"], unit))
    assert len(held) >= 4


@pytest.mark.parametrize("m", [2, 1.5])
def test_an_iteration_shows_the_named_centres_values(m):
    # With as many clusters as features, a row across the units looks like one across the inputs.
    model = ns.FuzzyCMeans(4, m=m, max_iter=6, scale="minmax", random_state=0)
    frames = explored(model, IRIS, None)["frames"]
    for frame in frames:
        with quiet():
            staged = clone(model).set_params(max_iter=frame["time"]).fit(IRIS)
        unit, rows = (
            frame["followed"][-1],
            staged.network_.blueprint.scaler(IRIS[: frame["row"] + 1]),
        )
        gaps = rows[-1] - staged.cluster_centers_
        distances, pulls = (
            (gaps**2).sum(axis=1),
            staged.memberships(IRIS[: len(rows)])[:, unit] ** m,
        )
        closeness = (distances.min() / distances) ** (1 / (m - 1))
        forward = {
            "input": rows[-1],
            "difference": gaps[unit],
            "product": gaps[unit] ** 2,
            "accumulator": [distances[unit]],
            "output": [distances[unit]],
            "closeness": [closeness[unit]],
            "total": [closeness.sum()],
            "reciprocal": [1 / closeness.sum()],
            "membership": [closeness[unit] / closeness.sum()],
        }
        learning = {"pull": pulls[-1:], "moment": pulls @ rows, "mass": [pulls.sum()]}
        held = hold(frame["sides"][0], forward, learning, np.arange(4), 4, {"rate"})
        assert held == {*forward, *learning}
    assert len({frame["followed"][-1] for frame in frames}) > 1


def test_a_stream_shows_the_named_neurons_values():
    X, y = ns.make_stream("past", chunks=10, random_state=0)
    model = ns.TRACED(method="outside", precision=12, scale=(-5, 5), random_state=0)
    frames = explored(model, X, y, frames=9, chunk_size=50)["frames"]
    for frame in frames:
        chunk, unit = slice(frame["row"] - 50, frame["row"]), frame["followed"][-1]
        with quiet():
            network = model.partial_fit(X[chunk], y[chunk], np.unique(y)).network_.copy()
        units, probe = network.parts.units, Probe(network.datapath)
        units.x[:] = network.step(X[frame["row"]]).seen
        score_of(probe, units, unit, False, units.tiny, units.every_axis)
        forward = {name: np.concatenate(rows) for name, rows in values_in(probe).items()}
        forward["input"] = network.formats["input"].decode(units.x)
        assert hold(frame["sides"][0], forward, {}, np.arange(2), 2) == set(forward)
    assert len({frame["followed"][-1] for frame in frames}) > 1


@pytest.mark.parametrize("norm", [2, 3])
def test_a_score_that_is_only_compared_belongs_to_its_neuron(norm):
    X, y = ns.make_stream("past", chunks=6, random_state=0)
    network = ns.TRACED(norm=norm, method="outside", random_state=0).fit(X, y).network_
    for x in X[:20] * 3:
        step = network.step(x)
        assert all(len(cast.units) == 1 for cast in step.casts[0] if cast.term.signal != "input")


def test_the_averaged_perceptrons_mean_biases_belong_each_to_its_unit():
    model = ns.Perceptron(average=True, scale="minmax", epochs=1, random_state=0).fit(WINE, WINE_Y)
    model.network_.parts.units.are_fresh[0] = 0
    step = model.network_.step(WINE[0])
    for unit, mean in enumerate(model.intercept_):
        [cast] = [cast for cast in step.casts_for(unit)[0] if cast.term.signal == "bias"]
        assert cast.codes == pytest.approx(mean)


def test_a_users_own_learner_gets_general_words():
    run = explored(Own(precision=10, scale="minmax"), WINE, WINE_Y, frames=2)
    assert run["story"]["learner"].startswith("Own is a network of units")
    assert run["signals"]["gain"]["meaning"] == ""
    for frame in run["frames"]:
        first, second = sorted([WINE_Y[frame["row"]], (WINE_Y[frame["row"]] + 1) % 3])
        assert f"asks to update units {first} and {second}." in frame["sides"][0]["caption"]


def pixels_of(source):
    file = io.BytesIO(base64.b64decode(source.partition(",")[2]))
    return np.array(Image.open(file).convert("RGB")) / 255


@pytest.mark.parametrize(
    "palette",
    [0.8 + 0.2 * shades(np.arange(3)), 0.8 + 0.2 * shades(np.arange(200)), WEIGHT_COLORS],
    ids=["3 classes", "200 classes", "weights"],
)
def test_an_image_keeps_every_colour(palette):
    colors = np.random.default_rng(0).choice(palette, size=(72, 72))
    assert_allclose(pixels_of(png(colors)), colors, rtol=0, atol=1 / 255)


@pytest.mark.parametrize("model", [ns.FuzzyCMeans(3), ns.FuzzyART(vigilance=0.8)])
def test_a_cluster_has_the_colour_of_the_dots_in_it(model):
    model = clone(model).set_params(scale="minmax", random_state=0)
    run = explored(model, IRIS[:, 2:], IRIS_Y, frames=1)
    image = pixels_of(run["frames"][-1]["sides"][0]["map"]["image"])
    alike = []
    for across, down, color in run["map"]["dots"]:
        under = image[down * len(image) // 1000, across * len(image) // 1000]
        if under.min() < 1:  # It is not on a border.
            alike.append(np.allclose(under, 0.8 + 0.2 * np.array(to_rgb(color)), atol=0.01))
    assert len(alike) > 70
    assert np.mean(alike) > 0.85
