import io
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris

import neurosim as ns
from neurosim.reports.figures import color

X, Y = load_iris(return_X_y=True)


@pytest.fixture
def ax():
    axes = Figure().subplots()
    yield axes
    axes.figure.savefig(io.BytesIO())


@pytest.mark.parametrize("learner", ns.LEARNERS.values())
@pytest.mark.parametrize("columns", [None, ("$c^", 0)])
def test_regions_take_odd_names_and_any_learner(learner, columns, ax):
    table, labels = (
        pd.DataFrame(X, columns=["a", "b", "$c^", "d"]),
        np.array(["_x", "$\\y$", "z"])[Y],
    )
    model = getattr(ns, learner)(scale="minmax", random_state=0).fit(table, labels)
    assert ns.plot.regions(model, table, labels, columns=columns, ax=ax) is ax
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
    assert {*model.precision_, *map(str, model.precision_.values())} <= shown


def test_a_film_has_a_frame_for_each_later_chunk(tmp_path):
    stream = ns.make_stream("new", chunks=4, random_state=0)
    ns.plot.animate(ns.FuzzyARTMAP(), *stream, tmp_path / "film.html")
    sources = re.findall(r'src="([^"]*)', (tmp_path / "film.html").read_text())
    assert [source[:14] for source in set(sources)] == ["data:image/png"] * 3


def test_a_picture_for_another_learner_is_refused():
    with pytest.raises(ValueError, match="needs a model with weights_, not LVQ"):
        ns.plot.boxes(ns.LVQ().fit(X, Y), X)
