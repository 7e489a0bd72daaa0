import numpy as np
import pytest
import slow
from effort import share_of_examples
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from slow import ROUND
from strategies import formats, problems
from support import cases, fitted, name_of, split

import neurosim as ns


def settings(case):
    return dict(vigilance=case.rho, choice=case.alpha, learning_rate=case.beta, scale=None)


@pytest.mark.parametrize("case", cases("fuzzy_art", "art"), ids=name_of)
def test_art_equals_artlib(case):
    model = ns.FuzzyART(**settings(case)).fit(case.X[case.order])
    assert_array_equal(model.labels_, case.assigned)
    assert_allclose(model.weights_, case.W, atol=1e-10, rtol=0)
    assert_array_equal(model.predict(getattr(case, "X_test", case.X)), case.pred_category)


@pytest.mark.parametrize("case", cases("fuzzy_art", "artmap"), ids=name_of)
def test_artmap_equals_artlib(case):
    epsilon = case.epsilon if case.match_tracking == "MT+" else -case.epsilon
    model = ns.FuzzyARTMAP(epsilon=epsilon, **settings(case)).fit(
        case.X[case.order], case.y[case.order]
    )
    assert_allclose(model.weights_, case.W, atol=1e-10, rtol=0)
    assert_array_equal(model.category_labels_, case.category_class)
    assert_array_equal(model.predict(getattr(case, "X_test", case.X)), case.pred_class)


@st.composite
def art_precisions(draw):
    stored = formats(draw(st.sampled_from([(2, 8), (2, 32)])), integer_bits=(0, 2))
    precision = {
        "input": draw(stored),
        "weight": draw(stored),
        "rate": draw(formats((4, 12), (2, 3))),
    }
    for name in sorted(
        draw(st.sets(st.sampled_from(["accumulator", "output", "difference", "update"])))
    ):
        precision[name] = draw(formats((4, 20), (1, 7)))
    return precision | draw(
        st.fixed_dictionaries({}, optional={"norm": formats((20, 30), (8, 9), ROUND)})
    )


@pytest.mark.parametrize("supervised", [False, True])
@share_of_examples(1 / 2)
@given(
    problems(0, 1),
    art_precisions(),
    st.sampled_from([0, 0.5, 0.7, 0.75, 0.9]),
    st.sampled_from([1, 0.4]),
    st.sampled_from([0, 0.001, -0.001, -0.125]),
    st.sampled_from([None, 2]),
)
def test_fixed_point_equals_the_slow_model(
    supervised, problem, precision, vigilance, beta, epsilon, room
):
    _, X, y = problem
    model = ns.FuzzyARTMAP(epsilon=epsilon) if supervised else ns.FuzzyART()
    model.set_params(vigilance=vigilance, choice=0.01, learning_rate=beta, max_categories=room)
    model = fitted(
        model.set_params(precision=precision, scale=None, epochs=2, random_state=4), X, y
    )
    assume(model.weights_.min() >= 0)  # Wrapped weights have no meaningful ranking.
    chip = slow.Chip(model.precision_, seed=4)
    weights, labels, taken = slow.art(
        chip, X, y * supervised, vigilance, 0.01, beta, epsilon, room or 99, 2
    )
    assert_array_equal(model.weights_, weights)
    assert_array_equal(
        *((model.category_labels_, labels) if supervised else (model.labels_, taken))
    )
    for (name, counter), count in chip.counts.items():
        assert name == "norm" or model.signals_[counter][name] == count


@pytest.mark.parametrize("precision", [None, 5])
def test_fast_learning_is_stable_after_one_pass(precision):
    X = split("wine")[0]
    model = ns.FuzzyART(vigilance=0.7, choice=1e-6, precision=precision).fit(X)
    weights = model.weights_
    assert_array_equal(model.partial_fit(X).weights_, weights)
    assert model.errors_ == [len(weights), 0]


def test_the_complement_is_taken_from_the_code_of_one():
    model = ns.FuzzyART(vigilance=1, precision="u8/8", scale=None).fit([[0], [1], [0.5]] * 2)
    assert_array_equal(
        model.complement_code([[0], [1], [0.5]]) * 256, [[0, 255], [255, 0], [128, 127]]
    )
    assert model.labels_.tolist() == [0, 1, 2] * 2


def test_choice_and_match_are_public():
    model = ns.FuzzyART(choice=0.5, scale=None).fit([[0.25, 0.5], [0.5, 0.5]])
    assert model.matches([[0.75, 0.5]]).tolist() == [[1.5 / 2]]
    assert model.choices([[0.75, 0.5]]).tolist() == [[1.5 / 2.25]]


def test_a_full_memory_learns_no_stranger():
    model = ns.FuzzyART(vigilance=0.9, max_categories=2, scale=None)
    with pytest.warns(ns.PrecisionWarning, match="full"):
        model.fit([[0], [1], [0.4], [0.05]])
    assert model.labels_.tolist() == [0, 1, 0, 0]
    assert model.weights_.tolist() == [[0, 0.95], [1, 0]]
    assert model.n_unlearned_ == 1


def test_thousands_of_categories_grow_across_stretches():
    X = np.random.default_rng(0).random((3000, 8))
    assert_array_equal(ns.FuzzyART(vigilance=1, scale=None).fit(X).weights_, np.c_[X, 1 - X])


def test_values_beyond_the_range_are_clipped_and_counted():
    model = ns.FuzzyART().fit([[0, 7], [10, 8]]).partial_fit([[-5, 7], [20, 9], [5, 7]])
    assert model.n_clipped_ == 3
    assert ((model.weights_ >= 0) & (model.weights_ <= 1)).all()
    with pytest.raises(ValueError, match="infinity"):
        model.predict([[np.inf, 7]])
    with pytest.raises(ValueError, match="needs values from 0 to 1"):
        ns.FuzzyART(scale=None).fit([[0], [2]])


def test_vigilant_prediction_answers_novel():
    X = [[0, 0], [1, 1]]
    assert ns.FuzzyART().fit(X).predict([[0.1, 0], [0, 1]], vigilant=True).tolist() == [0, -1]
    model = ns.FuzzyARTMAP().fit(X, ["a", "b"])
    assert model.predict([[0.1, 0], [0, 1]], vigilant=True, novel="novel").tolist() == [
        "a",
        "novel",
    ]
    with pytest.raises(ValueError, match="regular answer"):
        ns.FuzzyARTMAP().fit(X, [-1, 1]).predict(X, vigilant=True)


def test_a_class_may_appear_in_any_call():
    model = ns.FuzzyARTMAP(scale="sigmoid").partial_fit([[5]], ["z"]).partial_fit([[-5]], ["a"])
    assert model.predict([[4], [-4]]).tolist() == ["z", "a"]


@pytest.mark.parametrize("learner", [ns.FuzzyART, ns.FuzzyARTMAP])
def test_without_an_epoch_a_model_is_empty_and_goes_on_as_if_new(learner, tmp_path):
    X, y = np.random.default_rng(0).uniform(size=(40, 3)), np.arange(40) % 2
    empty, trained = (learner(precision="u8/8", epochs=n).fit(X, y) for n in (0, 1))
    with pytest.raises(ValueError, match="no category yet"):
        empty.predict(X)
    ns.export_vectors(empty, X, y, tmp_path / "vectors")
    words = (tmp_path / "vectors/expected_weight.mem").read_text().split()
    assert words
    ns.save(empty, tmp_path / "empty.npz")
    later = ns.load(tmp_path / "empty.npz").partial_fit(X, y)
    assert np.array_equal(later.weights_, trained.weights_)
    assert later.n_unlearned_ == 0
