"""What holds for every learner."""

import inspect
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone, is_classifier, is_outlier_detector, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import check_estimator
from support import ROOT, python, quiet, split

import neurosim as ns
from neurosim.formats.rounding import ROUNDING_MODES
from neurosim.parts.attract_repel import RULES

X, X_TEST, Y, Y_TEST = split("iris")
LEARNERS = [getattr(ns, name) for name in ns.LEARNERS.values()]
every_learner = pytest.mark.parametrize("learner", LEARNERS)


def weights(model):
    return model.network_.values("units", "weights")


@every_learner
@pytest.mark.parametrize("precision", [None, 8])
@pytest.mark.filterwarnings("ignore")
def test_estimator_checks(learner, precision):
    results = check_estimator(learner(precision=precision), on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@every_learner
def test_word_lengths_from_2_to_32_work_and_the_longer_ones_answer_as_float_does(learner):
    # Each learner takes both extremes and every twelfth length, so together they take all lengths.
    own_lengths = range(3 + LEARNERS.index(learner), 32, len(LEARNERS))
    model = learner(scale="minmax", random_state=0)
    expected = model.fit(X, Y).predict(X_TEST)
    for bits in 2, *own_lengths, 32:
        with quiet():
            predicted = model.set_params(precision=bits).fit(X, Y).predict(X_TEST)
        weight = model.precision_["weight"]
        assert weight.bits == model.precision_["input"].bits == bits
        assert_array_equal(weight.quantize(weights(model)), weights(model))
        if bits >= 12:
            # A regressor may be off by some steps of its word. Other answers are whole numbers.
            agreement = np.mean(np.isclose(predicted, expected, atol=max(2.0 ** (8 - bits), 1e-3)))
            # On classes that overlap, one rounded sum can send a perceptron down another path.
            assert agreement > (0.95 if bits >= 20 else 0.9), bits


@every_learner
def test_the_docstring_explains_every_parameter_and_attribute(learner):
    explained = re.findall(r"^(\w+) : .*\n    \S", inspect.getdoc(learner), re.MULTILINE)
    model = learner().fit(X, Y)
    attributes = {name for name in vars(model) if name.endswith("_")}
    attributes -= {"n_features_in_", "reading_decimals_"}  # These only record the form of X.
    assert {*model.get_params(), *attributes} <= set(explained)


@every_learner
@pytest.mark.parametrize("method", ["with_precision", "with_stage"])
def test_an_altered_copy_needs_a_fitted_model(learner, method):
    with pytest.raises(NotFittedError):
        getattr(learner(), method)(None)


@pytest.mark.parametrize("learner", [ns.LVQ, ns.LMS, ns.Novelty])
def test_a_warning_after_rounding_points_at_the_callers_line(learner):
    model = learner(scale=None, random_state=0).fit(X, Y)
    with pytest.warns(ns.PrecisionWarning) as caught:
        model.with_precision({"input": 12, "weight": "s12/16"})
    assert caught[0].filename == __file__


@every_learner
@pytest.mark.parametrize("precision", [7, 32, {"weight": "9:stochastic", "output": 12}], ids=str)
def test_the_resolved_precision_repeats_the_run(learner, precision):
    with quiet():
        first = learner(scale="minmax", precision=precision, random_state=0).fit(X, Y)
        second = pickle.loads(
            pickle.dumps(clone(first).set_params(precision=first.precision_).fit(X, Y))
        )
    assert_array_equal(weights(first), weights(second))
    assert first.signals_.equals(second.signals_)


def purity(model, rows, labels, test_rows, truth):
    """Return the accuracy of clusters that each stand for their commonest training class."""
    votes = pd.crosstab(model.predict(rows), labels).idxmax(axis=1)
    return np.mean(votes.reindex(model.predict(test_rows)).to_numpy() == truth)


@every_learner
@pytest.mark.parametrize("data", ["iris", "wine", "breast_cancer", "digits"])
def test_defaults_learn_without_a_warning(learner, data):
    rows, test_rows, labels, truth = split(data)
    for precision in None, 12:
        model = learner(scale="minmax", precision=precision, random_state=0).fit(rows, labels)
        if is_classifier(model):
            assert model.score(test_rows, truth) > 0.84
        elif is_regressor(model):
            best = LinearRegression().fit(rows, labels).score(test_rows, truth)
            assert model.score(test_rows, truth) > best - 0.15
        elif is_outlier_detector(model):
            assert np.mean(model.predict(test_rows) == 1) > 0.95
        else:
            if learner is ns.FuzzyCMeans:
                model.set_params(n_clusters=len(set(labels))).fit(rows)
            assert purity(model, rows, labels, test_rows, truth) > 0.65


@every_learner
def test_rounding_after_training_leaves_the_original_alone(learner):
    model = learner(scale="minmax", random_state=0).fit(X, Y)
    expected = model.predict(X_TEST)  # This also fills the caches that a pickle holds.
    before, rounded = pickle.dumps(model), model.with_precision(20)
    assert_array_equal(weights(rounded), rounded.precision_["weight"].quantize(weights(model)))
    assert np.mean(np.isclose(rounded.predict(X_TEST), expected, atol=1e-3)) > 0.95
    assert "winner" in repr(rounded.network_.step(X[0]))
    assert str(rounded.precision_["weight"]) in str(rounded.network_)
    assert pickle.dumps(model) == before


@every_learner
def test_an_unknown_signal_lists_the_known_ones(learner):
    with pytest.raises(ns.PrecisionError, match=r"'wieght'.* input, .*weight"):
        learner(precision={"wieght": 8}).fit(X, Y)


@pytest.mark.parametrize("learner", ["SingleLayerNet", "FuzzyART", "FuzzyARTMAP", "MarkI"])
def test_a_stream_in_any_split_equals_fit(learner):
    precision = {"input": "u7/6:stochastic", "weight": "s10/6:stochastic", "*": "s24/14"}
    whole = getattr(ns, learner)(
        precision=precision, scale=(0, 8), learning_rate=0.3, random_state=0
    )
    stream = clone(whole.set_params(shuffle=False, epochs=2))
    with quiet():
        whole.fit(X, Y)
        for rows in np.split(np.arange(len(X)), [1, 2, 40]) * 2:
            stream.partial_fit(X[rows], Y[rows], classes=[0, 1, 2])
    assert_array_equal(weights(stream), weights(whole))


def test_pipelines_and_grid_search():
    search = GridSearchCV(
        make_pipeline(MinMaxScaler(clip=True), ns.LVQ(random_state=0)), {"lvq__precision": [2, 12]}
    )
    with quiet():
        assert search.fit(X, Y).best_params_ == {"lvq__precision": 12}


def test_widths_modes_and_rules_share_loops():
    def loops_of(**parameters):
        with quiet():
            model = ns.LVQ(epochs=1, scale="minmax", random_state=0, **parameters).fit(X, Y)
        return set(model.network_.datapath.entries.values())

    loops = set().union(*(loops_of(precision=each) for each in (None, 8, 24, "u32/30")))
    assert len(loops) == 4  # For floats, and for rows of 16, 32 and 64 bits.
    assert loops_of(precision="float16") <= loops
    for bits, rounding, rule in zip(range(7, 32, 3), ROUNDING_MODES, RULES * 2, strict=False):
        assert (
            loops_of(precision={"*": f"{bits}:{rounding}"}, rule=rule, metric="manhattan") <= loops
        )


@pytest.mark.parametrize("learner", [ns.Perceptron, ns.SingleLayerNet, ns.LVQ])
def test_a_word_length_takes_one_float_run_and_one_fixed_run(learner, monkeypatch):
    rows, _, labels, _ = split("breast_cancer")
    runs, train = [], learner._train

    def note_and_train(model, samples, targets, schedule, network):
        runs.append("fixed" if network.datapath.fixed else "float")
        return train(model, samples, targets, schedule, network)

    monkeypatch.setattr(learner, "_train", note_and_train)
    model = learner(precision=8, scale="minmax", random_state=0).fit(rows, labels)
    assert runs == ["float", "fixed"]
    with quiet():
        model.set_params(precision=model.precision_).fit(rows, labels)
    assert runs == ["float", "fixed", "fixed"]


@pytest.mark.parametrize("precision", [None, {"input": "s8/6", "weight": "s8/6"}], ids=str)
def test_memory_stays_within_one_converted_copy(precision):
    rows, labels = np.random.default_rng(0).random((100_000, 64)), np.arange(100_000) % 2
    model = ns.Perceptron(precision=precision, scale="minmax", epochs=2)
    with quiet():
        model.fit(rows[:99], labels[:99])
        tracemalloc.start()
        model.fit(rows, labels)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak < rows.nbytes * (1.2 if precision is None else 0.45)


def test_an_interrupted_fit_stops_and_keeps_the_model():
    script = """if 1:
        import numpy as np, neurosim as ns
        X, y = np.random.default_rng(0).random((20_000, 64)), np.arange(20_000) % 2
        model = ns.Perceptron(epochs=1).fit(X, y)
        before = model.coef_
        try:
            print(flush=True)
            model.set_params(epochs=10**9).fit(X, y)
        except KeyboardInterrupt:
            print((model.coef_ == before).all())
    """
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, text=True
    ) as child:
        child.stdout.readline()
        time.sleep(0.3)
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=60)[0] == "True\n"


TRAIN = """if 1:
    import numpy as np, neurosim as ns
    X, y = np.random.default_rng(0).random((200, 37)), np.arange(200) % 3
    model = ns.{}(precision={}, epochs=2, learning_rate=0.1, random_state=0).fit(X, y)
    print(model.network_.parts.units.weights.tolist(), model.signals_.to_dict())
"""


def test_a_generic_cpu_gives_the_same_codes():
    code = TRAIN.format("LVQ", "{'input': 8, 'weight': '8:stochastic'}")
    assert python(code, env=os.environ | {"NUMBA_CPU_NAME": "generic"}) == python(code)


def test_the_cache_follows_the_sources_and_is_not_needed(tmp_path):
    shutil.copytree(
        ROOT / "neurosim", tmp_path / "neurosim", ignore=shutil.ignore_patterns("__pycache__")
    )
    code, home = TRAIN.format("Perceptron", None), {"cwd": tmp_path}
    home["env"] = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    before = python(code, **home)
    rule = tmp_path / "neurosim/parts/error_correction.py"
    rule.write_text(rule.read_text().replace("unit == firing", "unit != firing"))
    edited = python(code, **home)
    # Files in the place of its folders leave Numba nowhere to write, even for root.
    for folder in list(tmp_path.rglob("__pycache__")):
        shutil.rmtree(folder)
        folder.touch()
    home["env"] |= {"HOME": str(rule), "XDG_CACHE_HOME": str(rule)}
    assert before != edited == python(code, **home)
