"""What saves time in setting up a fit changes none of its results."""

import gc

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import neurosim as ns
from neurosim.jit.caching import compile_loop

X, Y = load_iris(return_X_y=True)
FRAME = pd.DataFrame(X, columns=list("abcd"))
NAMES = np.array(["one", "three", "two"], object)


def streamed(rows, labels):
    model = ns.Perceptron(random_state=0).partial_fit(rows, labels)
    return model.partial_fit(rows[60:63], labels[60:63])


@pytest.mark.parametrize("rows", [X, FRAME], ids=["array", "frame"])
@pytest.mark.parametrize("holder", [np.array, list, pd.Series, pd.Categorical])
def test_text_labels_train_as_their_numbers_do(rows, holder):
    model, numbered = streamed(rows, holder(NAMES[Y])), streamed(X, Y)
    assert (model.coef_ == numbered.coef_).all()
    assert model.predict(rows).tolist() == NAMES[numbered.predict(X)].tolist()


@pytest.mark.parametrize("label", [np.nan, "four"])
def test_a_missing_or_new_text_label_is_refused(label):
    model = streamed(X, NAMES[Y])
    with pytest.raises(ValueError, match=r"NaN|not among the classes"):
        model.partial_fit(X[:2], pd.Series(["one", label]))


def test_a_frame_is_still_checked():
    model = streamed(FRAME, Y)
    with pytest.raises(ValueError, match="same order"):
        model.predict(FRAME[list("bacd")])
    with pytest.raises(ValueError, match="NaN"):
        model.predict(FRAME.assign(c=np.nan))
    with pytest.raises(ValueError, match="string"):
        model.predict(FRAME.assign(c="high"))


def doubled(number):
    return 2 * number


@pytest.mark.parametrize(("collects", "number"), [(True, 2), (False, 1.5)])
def test_compiling_leaves_the_garbage_collector_as_it_was(collects, number):
    if not collects:
        gc.disable()
    try:
        assert compile_loop(doubled, (number,), keep=False)(number) == 2 * number
        assert gc.isenabled() == collects
    finally:
        gc.enable()
