import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.base import is_regressor
from sklearn.datasets import load_iris

import neurosim as ns
from neurosim.plot.folding import LONGEST_NAME, short_names
from neurosim.reports.figures import color

X, Y = load_iris(return_X_y=True)


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.mark.parametrize(
    "learner", [name for name in ns.LEARNERS.values() if not is_regressor(getattr(ns, name)())]
)
def test_regions_take_any_learner(learner, ax):
    model = getattr(ns, learner)(scale="minmax", random_state=0).fit(X, Y)
    assert ns.plot.regions(model, X, Y, ax=ax) is ax
    assert len(ax.get_legend().texts) == 3


def test_names_that_matplotlib_would_typeset_or_hide_are_drawn(ax):
    table = pd.DataFrame(X, columns=["a", "b", "$c^$", "d"])
    labels = np.array(["_x", "$\\y$", "z"])[Y]
    model = ns.LVQ(random_state=0).fit(table, labels)
    ns.plot.regions(model, table, labels, columns=("$c^$", 0), ax=ax)
    ax.figure.draw_without_rendering()  # A malformed formula would raise an error here.
    assert len(ax.get_legend().texts) == 3


def test_a_region_has_the_colour_of_its_answer(ax):
    model = ns.LVQ(random_state=0).fit(X[:, 2:], Y)
    [image] = ns.plot.regions(model, X[:, 2:], ax=ax).images
    left, right, bottom, top = image.get_extent()
    for corner, point in ((0, 0), (left, bottom)), ((-1, -1), (right, top)):
        [answer] = model.predict([point])
        assert_allclose(image.get_array()[corner], 0.8 + 0.2 * np.array(to_rgb(color(answer))))


def test_prototypes_stand_at_their_readings(ax):
    model = ns.LVQ(scale=(0, 10), random_state=0).fit(X, Y)
    stars = ns.plot.prototypes(model, X, Y, columns=(3, 1), ax=ax).collections[-1]
    assert_allclose(stars.get_offsets(), 10 * model.prototypes_[:, [3, 1]])


def test_one_category_boxes_all_rows(ax):
    [box] = ns.plot.boxes(ns.FuzzyART(vigilance=0).fit(X), X, ax=ax).patches
    assert_allclose(box.get_bbox().get_points(), [X.min(axis=0)[:2], X.max(axis=0)[:2]])


def test_an_ellipse_is_the_shadow_of_its_neuron(ax):
    model = ns.TRACED(r=2, delta=100).fit(X[:50], Y[:50])
    outline = ns.plot.ellipses(model, X[:50], columns=(0, 2), ax=ax).lines[0].get_xydata()
    assert_allclose(np.ptp(outline, axis=0), 4 * X[:50, [0, 2]].std(axis=0), rtol=0.005)


@pytest.mark.parametrize("learner", ns.LEARNERS.values())
def test_the_diagram_shows_every_format(learner, ax):
    model = getattr(ns, learner)(precision=12, scale="minmax", random_state=0).fit(X, Y)
    shown = {text.get_text() for text in ns.plot.diagram(model.network_, ax=ax).texts}
    formats = {n: form for n, form in model.precision_.items() if "forward_weight" not in n}
    assert {name.rpartition(".")[2] for name in formats} | {*map(str, formats.values())} <= shown
    assert "forward_weight" not in shown


def test_the_diagram_draws_each_connection_in_the_colour_of_its_sign(ax):
    model = ns.Perceptron(random_state=0).fit(X, Y)
    wires = ns.plot.diagram(model, ax=ax).collections[0]
    signs = [tuple(shade[:3]) == to_rgb(color(0)) for shade in wires.get_colors()]
    assert signs == (model.coef_.ravel() >= 0).tolist()


def test_a_clusters_points_have_the_colour_of_its_region(ax):
    model = ns.FuzzyCMeans(5, random_state=0).fit(X[:, 2:])
    rows = X[:, 2:][np.isin(model.labels_, [2, 4])]
    drawn = ns.plot.regions(model, rows, ax=ax).collections
    assert [tuple(dots.get_facecolor()[0, :3]) for dots in drawn] == [
        to_rgb(color(n)) for n in (2, 4)
    ]


@pytest.mark.parametrize("seed", range(2))
def test_among_classes_a_cluster_has_the_colour_of_its_commonest(seed, ax):
    model = ns.FuzzyCMeans(3, random_state=seed).fit(X[:, 2:])
    [image] = ns.plot.regions(model, X[:, 2:], Y, ax=ax).images
    # The smallest petals are those of the first class, and the largest those of the last.
    for corner, dots in ((0, 0), ax.collections[0]), ((-1, -1), ax.collections[2]):
        assert_allclose(image.get_array()[corner], 0.8 + 0.2 * dots.get_facecolor()[0, :3])


def test_among_classes_a_box_has_the_colour_of_its_commonest(ax):
    model = ns.FuzzyART(vigilance=0.8, scale="minmax", random_state=0).fit(X)
    boxes, categories = ns.plot.boxes(model, X, Y, ax=ax).patches, model.predict(X)
    assert len(boxes) > 3
    for category in np.unique(categories):
        commonest = np.bincount(Y[categories == category]).argmax()
        assert boxes[category].get_edgecolor()[:3] == to_rgb(color(commonest))


def test_no_two_classes_share_a_colour(ax):
    labels = np.arange(len(X)) % 26
    model = ns.LVQ(prototypes_per_class=1, epochs=1, random_state=0).fit(X, labels)
    *dots, stars = ns.plot.prototypes(model, X, labels, ax=ax).collections
    colors = [tuple(own.get_facecolor()[0]) for own in dots]
    assert len(set(colors)) == 26
    assert [tuple(own) for own in stars.get_facecolor()] == colors


def test_a_notebook_shows_users_text_as_text():
    model = ns.LVQ(precision=8, epochs=2, random_state=0)
    labels = np.array(["<b>", "a", "c"])[Y]
    studies = (
        ns.sweep(model, X, labels, precisions=[8], seeds=2, tune=False),
        ns.compare(model, X, labels, seeds=2),
    )
    for study in studies:
        assert re.search(r"<p>.*float64[\s\S]*<img [\s\S]*<table", study._repr_html_())
    network = model.fit(X, labels).network_
    for shown in network, network.step(X[0], "<b>"):
        assert f"<td>{model.precision_['weight']}</td>" in shown._repr_html_()
        assert "<b>" not in shown._repr_html_()


def test_only_a_detectors_prototypes_in_use_are_drawn(ax):
    rows = np.random.default_rng(0).normal(size=(200, 2))
    model = ns.Novelty(epochs=0, shuffle=False).fit(rows).partial_fit(rows[:3])
    assert_allclose(ns.plot.prototypes(model, rows, ax=ax).collections[-1].get_offsets(), rows[:3])


@pytest.mark.parametrize("tails", ["xyz", ["a" * 30 + "1", "a" * 30 + "2", "b"], ["", "", "s"]])
def test_long_names_stay_different(tails):
    names = short_names(f"acceleration_of_the_wrist_{tail}" for tail in tails)
    assert len(set(names)) == 3
    assert max(map(len, names)) <= LONGEST_NAME


def test_a_line_lies_where_its_unit_starts_to_fire(ax):
    model = ns.Perceptron(random_state=0).fit(X[:, 2:], Y == 0)
    [path] = ns.plot.line(model, X[:, 2:], ax=ax).collections[0].get_paths()
    assert_allclose(model.decision_function(path.vertices), 0, atol=1e-9)


def test_a_prototypes_image_is_its_weights(ax):
    model = ns.LVQ(prototypes_per_class=1, epochs=1, random_state=0).fit(X, Y)
    [image] = ns.plot.prototype_images(model, ax=ax).images
    assert_allclose(image.get_array()[:2, 3:5].ravel(), model.prototypes_[1])


def test_the_pictures_of_c_means_show_its_history_and_its_fuzzy_sets():
    rows, axes = X[:, 2:], Figure().subplots(3)
    model = ns.FuzzyCMeans(random_state=0).fit(rows)
    path = ns.plot.centers(model, rows, ax=axes[0]).lines[1]
    assert_allclose(path.get_xydata(), model.center_history_[:, 1])
    [curve] = ns.plot.learning_curve(model, ax=axes[1]).lines
    assert_allclose(curve.get_ydata(), model.objective_history_)
    curve = ns.plot.membership_functions(model, rows, 1, ax=axes[2]).lines[2]
    assert_allclose(curve.get_ydata(), model.project(rows).degrees[1, 2])
