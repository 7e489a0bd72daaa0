"""The confidence of exported C, against the scores in Python."""

import numpy as np
import pytest
from exports import c_output
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from support import needs, quiet, split

import neurosim as ns
from neurosim.hardware.text import initialiser

pytestmark = needs("gcc")
X, X_TEST, Y, _ = split("iris")

MAIN = """
static const int32_t rows[][MODEL_FEATURES] = %s;
static model_state model;
int main(void)
{
    model_input_t sample[MODEL_FEATURES];
    model_reset(&model);
    for (size_t row = 0; row < sizeof rows / sizeof *rows; row++) {
        model_encode(rows[row], sample);
        const int answer = %s;
        printf("%%d %%.17g\\n", answer, (double)model_confidence(&model) * MODEL_CONFIDENCE_STEP);
    }
    return 0;
}
"""


def in_c(model, rows, folder, step="model_predict(&model, sample)", **options):
    """Return the answer and the confidence for each row, whose readings have one decimal."""
    ns.export_c(model, folder, **options)
    main = MAIN % (initialiser(np.rint(10 * rows).astype(int)), step)
    return np.loadtxt(c_output(folder, main).splitlines()).T


def fit(model, y=None, **parameters):
    usual = dict(precision=10, scale="minmax", random_state=0)
    with quiet():
        return model.set_params(**usual | parameters).fit(X, y)


def lead(scores):
    second, best = np.sort(scores)[:, -2:].T
    return best - second


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        ns.Perceptron(threshold=0.25),
        ns.Perceptron(average=True),
        ns.SingleLayerNet(),
        ns.MLP(hidden=(6,), epochs=3),
    ],
    ids=str,
)
def test_a_layer_of_sums_gives_the_gap_between_its_two_best(model, classes, tmp_path):
    scores = fit(model, Y.clip(max=classes - 1)).decision_function(X_TEST)
    expected = abs(scores) if classes == 2 else lead(scores)
    assert_array_equal(in_c(model, X_TEST, tmp_path)[1], expected)
    assert expected.any()


@pytest.mark.parametrize("learn", [True, False])
@pytest.mark.parametrize(
    ("model", "bits", "error"),
    [
        (ns.LVQ(), 8, 1e-200),
        (ns.LVQ(), 32, 1e-12),
        (ns.LVQ(metric="manhattan", reserve=[7]), 8, 1e-200),
        (ns.FuzzyARTMAP(vigilance=0.8), 8, 2**-15),
        (ns.FuzzyARTMAP(vigilance=0.8), 32, 2**-15),
    ],
    ids=str,
)
def test_units_of_one_class_are_no_rivals(model, bits, error, learn, tmp_path):
    expected = fit(model, Y, precision=bits).decision_function(X_TEST).max(axis=1)
    assert_allclose(in_c(model, X_TEST, tmp_path, learn=learn)[1], expected, rtol=0, atol=error)


def test_clusterers_give_the_lead_over_the_next_category(tmp_path):
    art = fit(ns.FuzzyART(vigilance=0.8))
    assert_allclose(in_c(art, X_TEST, tmp_path)[1], lead(art.choices(X_TEST)), atol=2**-15)
    means = fit(ns.FuzzyCMeans())
    inputs = means.precision_["input"].quantize((X_TEST - X.min(0)) / np.ptp(X, axis=0))
    expected = lead(-cdist(inputs, means.cluster_centers_, "sqeuclidean"))
    assert_array_equal(in_c(means, X_TEST, tmp_path)[1], expected)


def test_a_detector_gives_its_decision_function(tmp_path):
    rows = np.vstack([X_TEST, X_TEST[:, ::-1], [[5, 3, 1e6, 1]]])
    model = fit(ns.Novelty(0.1), precision=8)
    answers, confidences = in_c(model, rows, tmp_path)
    assert_array_equal(confidences, model.decision_function(rows))
    assert_array_equal(answers == 1, model.predict(rows) == -1)
    assert_array_equal(answers == 1, confidences < 0)
    assert 0 < answers.mean() < 1


def test_a_detector_that_learns_gives_the_margin_from_before(tmp_path):
    model = fit(ns.Novelty(0.2, prototypes=3, epochs=0), precision=8)
    _, confidences = in_c(model, X, tmp_path, "model_learn(&model, sample)")
    for row, confidence in zip(X[:, None], confidences, strict=True):
        assert model.decision_function(row) == confidence
        model.partial_fit(row)


def test_a_regressor_has_none(tmp_path):
    header, _ = ns.export_c(fit(ns.LMS(), X[:, 0]), tmp_path)
    assert "confidence" not in header.read_text()
