"""What is shown of a network with hidden layers, against back-propagation written out in NumPy."""

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from pages import explored, numbers
from scipy.special import softmax
from support import quiet, split

import neurosim as ns
from neurosim.reports.figures import color

X, _, Y, _ = split("iris")
X, Y = (X[:10] - X.mean(axis=0)) / X.std(axis=0), Y[:10]
RATE, NAMES = 2**-4, ["hidden1.", "hidden2.", ""]
_random = np.random.default_rng(0)
COEFS = [_random.uniform(-1, 1, shape) for shape in ((4, 20), (20, 3), (3, 3))]
BIASES = [_random.uniform(0, 1, len(weights.T)) for weights in COEFS]


def net(**changes):
    settings = {"loss": "log", "scale": None, "shuffle": False, "schedule": "constant", "epochs": 1}
    return ns.MLP(init=(COEFS, BIASES), learning_rate=RATE, **settings | changes)


def back_propagation():
    """Yield for each row the signals before the decision and after it, with a row for each unit."""
    weights, biases = [w.T for w in COEFS], list(BIASES)
    for x, label in zip(X, Y, strict=True):
        forward, learning, seen = {"input": x}, {}, [x]
        for own, w, b in zip(NAMES, weights, biases, strict=True):
            s = w @ seen[-1] + b
            forward |= {f"{own}product": w * seen[-1], f"{own}accumulator": s, f"{own}output": s}
            seen.append(np.maximum(s, 0))
            forward[f"{own}activation"] = seen[-1]
        d, learning["exponential"] = np.eye(3)[label] - softmax(s), np.exp(s - s.max())
        for place in 2, 1, 0:
            own, g, shares = NAMES[place], RATE * d, d[:, None] * weights[place]
            update = np.outer(g, seen[place])
            weights[place], biases[place] = weights[place] + update, biases[place] + g
            learning |= {f"{own}delta": d, f"{own}gain": g, f"{own}update": update}
            learning |= {f"{own}weight": weights[place], f"{own}bias": biases[place]}
            if place:
                learning[f"{NAMES[place - 1]}share"] = shares.T
                learning[f"{NAMES[place - 1]}error"] = shares.sum(axis=0)
                d = shares.sum(axis=0) * (seen[place] > 0)
        yield forward, learning


@pytest.fixture(scope="module")
def frames():
    return explored(net(precision=16), X, Y, frames=len(X))["frames"]


def drawn_in(side):
    """Return the inputs that a side draws, and the units of each layer."""
    return [[0, 1, 2, 3], *(layer["units"] for layer in side["layers"])]


def test_the_page_shows_the_named_unit_of_each_layer(frames):
    held = set()
    for frame, phases in zip(frames, back_propagation(), strict=True):
        focus, twin = frame["followed"], frame["sides"][1]
        drawn = drawn_in(twin)
        for place, layer in enumerate(twin["layers"]):
            right = phases[1][f"{NAMES[place]}weight"][np.ix_(drawn[place + 1], drawn[place])]
            assert_allclose(layer["weights"], right, 1e-3)
            assert focus[place] in drawn[place + 1]
            deltas = phases[1][f"{NAMES[place]}delta"]
            assert_allclose(layer["deltas"], deltas[drawn[place + 1]], 1e-3)
            where = NAMES[place].rstrip(".") or "the last layer"
            assert f"{np.abs(deltas).max():.3g} in {where}" in twin["caption"] or not deltas.any()
        for shown in twin["signals"]:
            name, place = shown["signal"], shown["depth"]
            if name in ("input", "rate", "total", "reciprocal"):
                continue
            right = np.ravel(phases[shown["learning"]][name][focus[place]])
            if name.endswith(("product", "update", "weight")):
                right = right[drawn[place]]
            if name.endswith("share"):
                right = right[[focus[place + 1]]]
            assert_allclose(numbers(shown["cells"]), right[:4], 1e-5, 1e-12, err_msg=name)
            held.add(name)
    assert held == {*phases[0], *phases[1]} - {"input", "activation"}


def test_the_pages_fixed_point_weights_are_those_of_the_compiled_loop(frames):
    with quiet():
        model = net(precision=net(precision=16).fit(X, Y).precision_, epochs=0).fit(X, Y)
    held = set()
    for row, frame in enumerate(frames):
        with quiet():
            model.partial_fit(X[[row]], Y[[row]])
        side, focus = frame["sides"][0], frame["followed"]
        for shown in side["signals"]:
            if shown["signal"].endswith("weight") and shown["cells"]:
                place = shown["depth"]
                right = model.coefs_[place][drawn_in(side)[place][:4], focus[place]]
                assert_allclose(numbers(shown["cells"]), right, 1e-5)
                held.add(place)
    assert held == {0, 1, 2}


def test_a_step_has_each_layers_values_in_the_order_of_the_datapath():
    step, (forward, learning) = (
        net(epochs=0).fit(X, Y).network_.step(X[0], Y[0]),
        next(back_propagation()),
    )
    for own in NAMES:
        gains = learning[f"{own}gain"]
        assert_allclose(step[f"{own}product"], forward[f"{own}product"])
        assert_allclose(step[f"{own}update"], np.c_[learning[f"{own}update"], gains], atol=1e-12)
        assert step.updated_in[own[:-1] or "last"] == np.flatnonzero(gains).tolist()
    back = str(step).partition("<- hidden1\n")[2].splitlines()
    roles = [line.split()[0].partition(".")[2] for line in back if line.startswith("hidden")]
    assert roles == ["share", "error", "delta", "gain", "update", "weight", "bias"]
    assert "forward_weight" not in str(step) + step._repr_html_()
    with pytest.raises(ValueError, match="the layers are hidden1, hidden2, last"):
        step.casts_for(0, "hidden3")


@pytest.mark.parametrize(
    "precision",
    [None, "bfloat16", 16, "16:stochastic", {"stored": 16, "hidden2.forward_weight": 4}],
)
def test_a_printed_network_has_each_signal_under_its_layer(precision):
    with quiet():
        network = net(precision=precision, frozen=1).partial_fit(X, Y).network_
    _, first, second, last, _, rule = (
        [line.split()[0] for line in part.splitlines()[1:]] for part in str(network).split("-> ")
    )
    roles = ["weight", "product", "accumulator", "bias", "output", "activation"]
    roles += ["share", "error", "delta", "gain", "update"]
    assert first == [f"hidden1.{role}" for role in roles]
    assert last == roles[:5]
    assert rule[-3:] == roles[-3:]
    if isinstance(precision, dict):
        roles.insert(1, "forward_weight")
    assert second == [f"hidden2.{role}" for role in roles]
    assert "hidden1: 20 relu units (frozen)\n" in str(network)


def test_a_regressors_rule_lists_its_delta_before_its_gain():
    with quiet():
        network = ns.MLPRegressor(hidden=3, epochs=1, random_state=0).fit(X, 100.0 * Y).network_
    assert list(network.layers()[-1][1])[-3:] == ["delta", "gain", "update"]


def test_the_diagram_draws_the_signs_of_every_layer():
    with quiet():
        model = net(epochs=0).fit(X, Y)
    ax = ns.plot.diagram(model, ax=Figure().subplots())
    drawn = [int(text.get_text()) for text in ax.texts if text.get_position()[0] == 1.05]
    assert len(drawn) == 12
    for wires, weights in zip(
        ax.collections, (COEFS[0][:, drawn], COEFS[1][drawn], COEFS[2]), strict=False
    ):
        signs = [tuple(shade[:3]) == to_rgb(color(0)) for shade in wires.get_colors()]
        assert signs == (weights.T.ravel() >= 0).tolist()


def test_a_stream_marks_its_frozen_layer():
    run = explored(net(frozen=1), np.tile(X, (3, 1)), np.tile(Y, 3), chunk_size=10)
    first, second, _ = run["frames"][-1]["sides"][0]["layers"]
    assert (first["title"], any(first["fates"])) == ("hidden1 (frozen)", False)
    assert (second["title"], any(second["fates"])) == ("hidden2", True)


@pytest.mark.parametrize("picture", ["line", "prototypes", "boxes", "centers", "ellipses"])
def test_a_picture_for_another_learner_is_refused(picture):
    with quiet(), pytest.raises(ValueError, match=f"{picture} draws only .*, not MLP"):
        getattr(ns.plot, picture)(net().fit(X, Y), X)
