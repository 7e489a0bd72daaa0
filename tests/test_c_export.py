import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from strategies import formats, precisions, problems
from support import fitted, needs, quiet, split

import neurosim as ns
from neurosim.network.rules.attract_repel import RULES

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]
SANITIZE = ["-fsanitize=undefined", "-fno-sanitize-recover=all"]
DRIVER = """
#include <stdio.h>
#include "model.h"
int main(void) {
    static model_state model;
    model_input_t sample[MODEL_FEATURES];
    long long code, target;
    model = model_trained;
    if (sizeof model != MODEL_STATE_BYTES) return 1;
    while (scanf("%%lld", &target) == 1) {
        for (int k = 0; k < MODEL_FEATURES && scanf("%%lld", &code) == 1; k++)
            sample[k] = (model_input_t)code;
        printf("%%d", model_predict(&model, sample));
        %s;
        for (int unit = 0; unit < (int)%s; unit++)
            for (int k = 0; k < MODEL_INPUTS; k++)
                printf(" %%lld", (long long)model.weights[unit][k]);
        puts("");
    }
    return 0;
}
"""
X, _, Y, _ = split("iris")
LEARNERS = ["Perceptron", "SingleLayerNet", "LVQ", "FuzzyART", "FuzzyARTMAP"]
COMMON = ["product", "accumulator", "output", "update"]
pytestmark = needs("gcc")


def assert_learns_as_the_simulator(model, X, y):
    """Compare the answer and the weights at every step."""
    network, supervised = model.network_.copy(), hasattr(model, "classes_")
    step = "model_learn(&model, sample" + ", (int)target" * supervised + ")"
    codes = network.datapath.copy().load("input", network.blueprint.scaler(X))
    expected = []
    network.start_pass(len(X) + 1)
    for row, target in zip(network.formats["input"].decode(codes), y * supervised, strict=True):
        winner = network.copy().advance(row, None).winner
        labels = getattr(network.parts.rule, "labels", getattr(network.parts.units, "labels", None))
        answer = labels[winner] if supervised and labels is not None else winner
        network.advance(row, target)
        expected.append([answer, *network.parts.units.weights.ravel()])
    with tempfile.TemporaryDirectory() as folder:
        ns.export_c(model, folder)
        units = "model.used" if hasattr(model, "weights_") else "MODEL_UNITS"
        Path(folder, "main.c").write_text(DRIVER % (step, units))
        built = subprocess.run(
            ["gcc", *STRICT, *SANITIZE, "main.c", "model.c"],
            cwd=folder,
            capture_output=True,
            text=True,
        )
        assert not built.returncode, built.stderr
        given = "\n".join(" ".join(map(str, row)) for row in np.c_[y, codes])
        ran = subprocess.run([Path(folder, "a.out")], input=given, capture_output=True, text=True)
    assert not ran.returncode, ran.stderr
    assert [list(map(int, line.split())) for line in ran.stdout.splitlines()] == expected
    return network


@st.composite
def models(draw, learner):
    pick, some = lambda *options: draw(st.sampled_from(options)), ["input", "weight"]
    model = getattr(ns, learner)(epochs=1, shuffle=False, random_state=1, learning_rate=0.3)
    if learner == "Perceptron":
        model.set_params(
            margin=pick(None, 0.3), threshold=pick(0, -0.2), fit_intercept=pick(True, False)
        )
        return model.set_params(precision=draw(precisions(some, [*COMMON, "bias"])))
    if learner == "SingleLayerNet":
        model.set_params(
            activation=pick("sigmoid", "plan", "linear"), batch_size=pick(1, 3), init="random"
        )
        model.set_params(table_size=pick(8, 256), fit_intercept=pick(True, False))
        others = [*COMMON, "bias", "activation", "error", "slope", "delta", "gain", "batch"]
        return model.set_params(precision=draw(precisions(some, others)))
    if learner == "LVQ":
        model.set_params(rule=pick(*RULES), metric=pick("euclidean", "manhattan"), window=0.6)
        return model.set_params(precision=draw(precisions(some, [*COMMON, "difference", "window"])))
    precision = draw(precisions([], ["accumulator", "output", "norm", "choice", "update"]))
    precision |= {name: draw(formats(pick((2, 8), (2, 32)), (0, 2))) for name in some}
    model.set_params(
        vigilance=pick(0.5, 0.9), learning_rate=pick(1, 0.4), max_categories=pick(None, 3)
    )
    tracking = {"epsilon": pick(0.001, -0.1)} if learner == "FuzzyARTMAP" else {}
    return model.set_params(precision=precision, scale=(-1.5, 1.5), **tracking)


@pytest.mark.parametrize("learner", LEARNERS)
@settings(max_examples=settings().max_examples // 4)
@given(problem=problems(), data=st.data())
def test_c_equals_the_simulator_over_random_formats(learner, problem, data):
    random, rows, labels = problem
    model = fitted(data.draw(models(learner)), rows, labels)
    assert_learns_as_the_simulator(model, random.uniform(-1.5, 1.5, rows.shape), labels)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("precision", [8, 32, {"input": 6, "weight": "8:stochastic"}], ids=str)
def test_c_goes_on_learning_as_partial_fit_does(learner, precision):
    model = getattr(ns, learner)(precision=precision, scale="minmax", shuffle=False, random_state=0)
    with quiet():
        model.set_params(epochs=2).fit(X[:60], Y[:60])
        network = assert_learns_as_the_simulator(model, X[60:], Y[60:])
        model.partial_fit(X[60:], Y[60:])
    assert_array_equal(network.parts.units.weights, model.network_.parts.units.weights)


@needs("arm-none-eabi-gcc")
@pytest.mark.parametrize("learner", LEARNERS)
def test_it_builds_for_a_cortex_m0_without_floats_or_a_heap(learner, tmp_path):
    with quiet():
        ns.export_c(
            getattr(ns, learner)(precision=8, scale="minmax", random_state=0).fit(X, Y), tmp_path
        )
    target = ["-mcpu=cortex-m0", "-mthumb", "-Os", "-ffreestanding"]
    subprocess.run(
        ["arm-none-eabi-gcc", *STRICT, *target, "-c", "model.c"], cwd=tmp_path, check=True
    )
    needed = subprocess.check_output(
        ["arm-none-eabi-nm", "-uj", "model.o"], cwd=tmp_path, text=True
    )
    assert set(needed.split()) <= {
        "__aeabi_lmul",
        "__aeabi_lasr",
        "__aeabi_llsl",
        "memcpy",
        "memset",
    }


@needs("avr-gcc")
@pytest.mark.parametrize("learner", LEARNERS)
def test_the_states_bytes_are_right_where_nothing_is_padded(learner, tmp_path):
    model = getattr(ns, learner)(precision="8:stochastic", scale="minmax", random_state=0)
    with quiet():
        ns.export_c(model.fit(X, Y), tmp_path)
    equal = "typedef char equal[MODEL_STATE_BYTES == sizeof(model_state) ? 1 : -1];"
    (tmp_path / "main.c").write_text(f'#include "model.c"\n{equal}\n')
    subprocess.run(
        ["avr-gcc", *STRICT, "-mmcu=atmega328p", "-c", "main.c"], cwd=tmp_path, check=True
    )


def test_names_and_labels_stay_text(tmp_path):
    nasty = ["*/ int x; /*", '"\\\n#error ??/', "é\\"]
    table = pd.DataFrame(X, columns=[*nasty, "%s"])
    ns.export_c(
        ns.LVQ(precision=12, random_state=0).fit(table, np.array(nasty)[Y]), tmp_path, name="odd"
    )
    loop = 'for (int k = 0; k < 3; k++) printf("%s|", odd_labels[k]);'
    (tmp_path / "main.c").write_text(
        f'#include <stdio.h>\n#include "odd.h"\nint main(void) {{ {loop} }}\n'
    )
    subprocess.run(["gcc", *STRICT, "main.c", "odd.c"], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "a.out"]).decode().split("|")[:3] == sorted(nasty)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (ns.FuzzyCMeans(precision=8), "cannot be exported as C, only Perceptron"),
        (ns.LVQ(), "only a fixed-point model"),
        (ns.Perceptron(device="potentiometer", epochs=0, precision=8), "device"),
    ],
    ids=repr,
)
def test_what_has_no_c_is_refused(model, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        ns.export_c(model.fit(X, Y), tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_users_own_file_is_not_replaced(tmp_path):
    (tmp_path / "model.c").write_text("mine")
    with pytest.raises(ValueError, match="not an earlier export"):
        ns.export_c(ns.LVQ(precision=12, random_state=0).fit(X, Y), tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
