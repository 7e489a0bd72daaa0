import pytest
from exports import c_verdict, icarus_verdict
from support import needs, quiet, split

import neurosim as ns

X, X_TEST, Y, Y_TEST = split("wine")
MODELS = [
    ns.LVQ(prototypes_per_class=8),
    ns.FuzzyARTMAP(vigilance=0.85),
    ns.Perceptron(),
    ns.SingleLayerNet(epochs=5),
    ns.MLP(hidden=8, epochs=5),
    ns.Novelty(),
]


@pytest.fixture(scope="module", params=MODELS, ids=lambda model: type(model).__name__)
def model(request):
    with quiet():
        return request.param.set_params(precision=8, scale="minmax", random_state=0).fit(X, Y)


@needs("avr-gcc")
@pytest.mark.parametrize("target", ["atmega328p", "cortex-m0"])
def test_constant_weights_take_no_ram_and_the_chip_answers_alike(model, target):
    constant = model.with_constant_weights()
    taken = ns.measure(constant, target)  # This compares the emulated chip's answers.
    in_ram = ns.estimate(model, target, learn=False).ram_bytes
    assert taken.ram_bytes == ns.estimate(constant, target).ram_bytes
    assert taken.ram_bytes <= in_ram - model.network_.weight_count + 3  # Padding may differ.
    assert taken.learn_instructions is None


@needs("iverilog")
def test_both_self_tests_pass_after_saving(model, tmp_path):
    ns.save(model.with_constant_weights(), tmp_path / "model.npz")
    constant = ns.load(tmp_path / "model.npz")
    paths = ns.export_c(constant, tmp_path, test=(X_TEST, Y_TEST))
    assert "model_learn" not in paths[0].read_text("utf-8")
    assert c_verdict(tmp_path) == "PASS"
    ns.export_verilog(constant, tmp_path, test=(X_TEST[:10], Y_TEST[:10]))
    assert icarus_verdict(tmp_path).startswith("PASS")


def test_a_new_fit_can_learn_again(model):
    with quiet():
        fitted = model.with_constant_weights().fit(X, Y)
    assert ns.estimate(fitted, "cortex-m0").learn_instructions > 0
