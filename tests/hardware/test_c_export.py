import re
import subprocess
import tempfile

import numpy as np
import pandas as pd
import pytest
from exports import LEARNERS as ALL
from exports import STRICT, as_text, c_output, c_verdict, models, run, small
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from strategies import problems
from support import fitted, needs, quiet, split

import neurosim as ns
from neurosim.hardware.c.layout import StateLayout
from neurosim.hardware.program.step import Program

DRIVER = """
int main(void) {
    static model_state model;
    model_input_t sample[MODEL_FEATURES];
    long long code, target;
    model = model_trained;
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
pytestmark = needs("gcc")


def assert_learns_as_the_simulator(model, X, y, folder):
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
    ns.export_c(model, folder)
    units = "model.used" if hasattr(model, "weights_") else "MODEL_UNITS"
    printed = c_output(folder, DRIVER % (step, units), as_text(np.c_[y, codes]))
    assert [list(map(int, line.split())) for line in printed.splitlines()] == expected
    return network


@pytest.mark.parametrize("learner", ALL)
@settings(max_examples=settings().max_examples // 5)
@given(problem=problems(), data=st.data())
def test_c_equals_the_simulator_over_random_formats(learner, problem, data):
    random, rows, labels = problem
    model = fitted(data.draw(models(learner)), rows, labels)
    with tempfile.TemporaryDirectory() as folder, quiet():
        ns.export_c(model, folder, test=(random.uniform(-1.5, 1.5, rows.shape), labels))
        assert c_verdict(folder) == "PASS"


@pytest.mark.parametrize("product", ["s7/7", "s8/8", "s15/15", "s31/31"])
def test_signed_products_add_to_an_unsigned_sum_without_a_warning(product, tmp_path):
    precision = {"input": "s2/2:floor", "weight": "s2/2:floor", "product": f"{product}:floor"}
    rows, labels = np.random.default_rng(0).uniform(-1, 1, (6, 5)), np.arange(6) % 2
    with quiet():
        model = small("LVQ", precision=precision, learning_rate=0.3).fit(rows, labels)
        ns.export_c(model, tmp_path, test=(rows, labels))
    assert not model.precision_["accumulator"].signed
    assert c_verdict(tmp_path) == "PASS"


def test_the_self_test_fails_on_a_planted_wrong_rounding(tmp_path):
    right = small("LVQ", precision={"input": "u8/5", "weight": "s10/6"}).fit(X, Y)
    ns.export_c(right, tmp_path, test=(X[:5], Y[:5]))
    ns.export_c(right.with_precision({"input": "u8/5", "weight": "s10/6:floor"}), tmp_path)
    verdict = c_verdict(tmp_path)
    assert verdict == "FAIL: after the last row, the state's weights and the simulator's differ"


@pytest.mark.parametrize("m", [2, 1.5])
def test_c_means_gives_the_simulators_memberships(m, tmp_path):
    model = ns.FuzzyCMeans(m=m, precision=10, random_state=0).fit(X)
    ns.export_c(model, tmp_path)
    sample = ", ".join(map(str, model.precision_["input"].encode(X[1])))
    main = (
        "int main(void) { model_state s = model_trained;"
        f"const model_input_t x[] = {{{sample}}}; model_predict(&s, x);"
        'for (int k = 0; k < 3; k++) printf("%d ", (int)s.memberships[k]); }'
    )
    codes = np.array(c_output(tmp_path, main).split(), int)
    assert_array_equal(model.precision_["membership"].decode(codes), model.memberships(X[1:2])[0])


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("precision", [8, 32, {"input": 6, "weight": "8:stochastic"}], ids=str)
def test_c_goes_on_learning_as_partial_fit_does(learner, precision, tmp_path):
    model = getattr(ns, learner)(precision=precision, scale="minmax", shuffle=False, random_state=0)
    with quiet():
        model.set_params(epochs=2).fit(X[:60], Y[:60])
        network = assert_learns_as_the_simulator(model, X[60:], Y[60:], tmp_path)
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
def test_the_stated_size_of_the_state_is_the_compilers(learner, tmp_path):
    model = getattr(ns, learner)(precision="8:stochastic", scale="minmax", random_state=0)
    with quiet():
        header, _ = ns.export_c(model.fit(X, Y), tmp_path)
    [stated] = re.findall(r"takes at most (\d+) bytes of RAM", header.read_text())
    unpadded = StateLayout(Program(model)).unpadded_size
    for compiler, size in (["gcc"], stated), (["avr-gcc", "-mmcu=atmega328p"], unpadded):
        check = f"typedef char is_equal[MODEL_STATE_BYTES == {size} ? 1 : -1];"
        (tmp_path / "main.c").write_text(f'#include "model.c"\n{check}\n')
        run(tmp_path, *compiler, *STRICT, "-c", "main.c")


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
        (ns.TRACED(precision=12), "floating-point coprocessor"),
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
