"""A core's state is not mixed with a model that differs in what is built into the core."""

import numpy as np
import pytest
from exports import small
from numpy.testing import assert_array_equal
from support import needs, quiet, split
from test_core_ports import Driven

import neurosim as ns
from neurosim.hardware.c.saved_state import SavedState
from neurosim.hardware.c.source import CSource
from neurosim.hardware.program.step import Program

X, X_TEST, Y, Y_TEST = split("iris")
FORMATS = {"input": "u8/8", "weight": "s10/6", "rate": "u8/8"}


def fitted(learner, labels=Y, **parameters):
    with quiet():
        return small(learner, **dict(precision=FORMATS, scale=(0, 8)) | parameters).fit(X, labels)


@pytest.mark.parametrize(
    ("learner", "shared", "changes", "cause"),
    [
        ("MarkI", dict(precision=8, epochs=0), dict(random_state=2), "table fans"),
        ("MLP", dict(precision=12, hidden=3, frozen=1, epochs=0), dict(frozen=0), "shapes"),
        ("LVQ", {}, dict(labels=Y + 1), "classes"),
        ("LVQ", {}, dict(scale=(0, 9)), "scale"),
        ("LVQ", {}, dict(precision=FORMATS | {"weight": "s10/7"}), "format of weight"),
        ("LVQ", {}, dict(precision=FORMATS | {"update": "s6/6:floor"}), "inner signal"),
        ("LVQ", {}, dict(metric="manhattan"), "a setting"),
        ("FuzzyARTMAP", dict(precision=8), dict(vigilance=0.1), "constant level"),
    ],
)
def test_a_model_that_the_core_cannot_become_is_refused(learner, shared, changes, cause):
    shipped, other = fitted(learner, **shared), fitted(learner, **shared | changes)
    with pytest.raises(ValueError, match=f"cannot become this model.*{cause}"):
        ns.state_words(other, exported=shipped)
    with pytest.raises(ValueError, match="not of this model"):
        ns.with_state(shipped, ns.state_words(other, exported=other))


def test_other_weights_in_a_frozen_layer_are_refused():
    shipped = fitted("MLP", precision=12, hidden=3, frozen=1, epochs=0)
    other = shipped.with_faults(flipped=0.2, random_state=0)
    with pytest.raises(ValueError, match="constant table hidden1_weights"):
        ns.state_words(other, exported=shipped)


def test_another_delay_line_is_refused():
    shipped = fitted("LVQ")
    with pytest.raises(ValueError, match="cannot become"):
        ns.state_words(shipped.with_delay_line(), exported=shipped)


@pytest.mark.parametrize("learner", ["LVQ", "FuzzyARTMAP"])
def test_a_model_that_was_trained_apart_loads(learner):
    shipped, other = fitted(learner), fitted(learner, Y[::-1].copy() if learner == "LVQ" else Y)
    with quiet():
        other.partial_fit(X_TEST, Y_TEST)
    loaded = ns.with_state(shipped, dict(ns.state_words(other, exported=shipped)))
    old, wanted, new = (each.network_.parts.units.weights for each in (shipped, other, loaded))
    assert_array_equal(new, wanted)
    assert not np.array_equal(new, old)


@needs("iverilog")
def test_an_averaged_core_drops_its_means_when_another_model_is_loaded(tmp_path):
    settings = dict(average=True, shuffle=True, epochs=9)
    shipped = fitted("Perceptron", **settings)
    other = fitted("Perceptron", (Y + 1) % 3, precision=shipped.precision_, **settings)
    core, rows = Driven(shipped, tmp_path), X_TEST[:6]
    samples = "".join(map(core.sample, shipped.precision_["input"].encode(rows / 8)))
    loading = core.writing(ns.state_words(other, exported=shipped))
    seen = core.run(f"{samples} pause(3000); {loading} {samples} pause(3000);")
    before, after = shipped.predict(rows).tolist(), other.predict(rows).tolist()
    assert before != after
    assert seen["answer"][0].tolist() == before + after


def test_more_categories_than_the_core_holds_are_refused():
    shipped, other = fitted("FuzzyARTMAP"), fitted("FuzzyARTMAP", np.arange(len(X)) % 3)
    with pytest.raises(ValueError, match="the core has room for"):
        ns.state_words(other, exported=shipped)


def test_words_that_were_not_checked_come_with_a_warning():
    model = fitted("LVQ")
    with pytest.warns(UserWarning, match="Give exported="):
        assert ns.state_words(model) == ns.state_words(model, exported=model)


def test_saved_bytes_tell_one_wiring_from_another():
    models = [fitted("MarkI", precision=8, epochs=0, random_state=seed) for seed in (1, 2)]
    first, second = (SavedState(CSource(Program(model), "model")).identity for model in models)
    assert first != second
