"""From readings in the user's units, through the header's own example, to Python's answers."""

import re
from pathlib import Path

import numpy as np
import pytest
from exports import as_text, c_output, c_verdict, example_in, small
from numpy.testing import assert_array_equal
from support import needs, quiet

import neurosim as ns

pytestmark = needs("gcc")
UNIT = np.random.default_rng(0).random((200, 4))
Y = (UNIT[:, 0] + UNIT[:, 1] > UNIT[:, 2] + UNIT[:, 3]).astype(int)
TABLES = {
    "decimals": UNIT.round(4),
    "tenths": (UNIT * 25.6).round(1),
    "tiny": UNIT * 1e-12,
    "huge": (UNIT * 4e12).round(),
    "negative": (-3 - 40 * UNIT).round(2),
    "mixed": np.c_[(UNIT[:, 0] * 900).round(), (UNIT[:, 1:] * [1e-3, -7, 0]).round(6)],
    "unrounded": UNIT * 2 - 1,
    "float32": UNIT.round(3).astype(np.float32) + np.float32(0),
    "whole extremes": np.r_[[[-1] * 4, [1] * 4], (UNIT[2:] * 2 - 1).round(5)],
}


def through_the_example(folder, rows, targets=None):
    """Return the answer and the codes of each row, from the lines at the top of the header."""
    start, step = example_in(folder / "model.h")
    step = step if targets is not None else re.sub(r".*model_learn.*", "", step)
    shown = "predicted" if "double predicted" in step else "answer"
    main = f"""
        int main(void) {{
            double values[MODEL_FEATURES], target;
            {start}
            while (scanf("%lf", &target) == 1) {{
                for (int k = 0; k < MODEL_FEATURES; k++) if (scanf("%lf", values + k) < 1) return 1;
                {step}
                printf("%.17g", (double){shown});
                for (int k = 0; k < MODEL_FEATURES; k++) printf(" %lld", (long long)sample[k]);
                puts("");
            }}
            return 0;
        }}
    """
    given = as_text(np.c_[np.zeros(len(rows)) if targets is None else targets, rows])
    printed = np.loadtxt(c_output(folder, main, given).splitlines())
    return printed[:, 0], printed[:, 1:]


def codes_of(model, rows):
    return model.precision_["input"].encode(model.network_.blueprint.scaler(rows))


def scales_of(model, folder):
    header, _ = ns.export_c(model, folder)
    [listed] = re.findall(r"define MODEL_READING_SCALES[^{]*{(.*?)}", header.read_text(), re.DOTALL)
    return [float(scale) for scale in listed.replace("\\", "").split(",")]


@pytest.mark.parametrize(
    ("table", "scale", "form"),
    [
        *((table, "minmax", 8) for table in TABLES),
        *((table, "standard", 12) for table in ("decimals", "tiny", "huge", "mixed")),
        *((table, None, 10) for table in ("decimals", "negative", "unrounded")),
        *((table, "sigmoid", 8) for table in ("mixed", "unrounded")),
        ("decimals", "standard", 16),
        ("decimals", "minmax", 32),
        ("tenths", (0, 25.6), "u8/8:floor"),
    ],
)
def test_the_headers_example_gives_pythons_answers(table, scale, form, tmp_path):
    rows = TABLES[table]
    with quiet():
        model = small("LVQ", scale=scale, precision={"input": form, "weight": 12})
        ns.save(model.fit(rows[:150], Y[:150]), tmp_path / "saved")
        ns.export_c(ns.load(tmp_path / "saved"), tmp_path, test=(rows, Y))
        answers, codes = through_the_example(tmp_path, rows)
        assert_array_equal(answers, model.predict(rows))
    # A float32 lies a little beside its decimal, and so may be on the other side of a tie.
    assert abs(codes - codes_of(model, rows)).max() <= (table == "float32" or form == 32)
    assert c_verdict(tmp_path) == "PASS"


@pytest.mark.parametrize("rounding", ["nearest_even", "nearest_away", "floor", "toward_zero"])
def test_a_regressor_takes_and_gives_real_values(rounding, tmp_path):
    rows = TABLES["negative"]
    targets = ((rows @ [0.1, -0.2, 0.05, 0]) * 64).round() / 64
    precision = {"input": 12, "weight": 16, "target": f"s10/5:{rounding}"}
    with quiet():
        model = small("LMS", scale="minmax", precision=precision).fit(rows, targets)
        ns.export_c(model, tmp_path)
        answers, _ = through_the_example(tmp_path, rows[:40], targets[:40])
        for row in range(40):
            assert answers[row] == model.predict(rows[[row]])[0]
            model.partial_fit(rows[[row]], targets[[row]])


def test_each_column_has_the_scale_of_its_decimals(tmp_path):
    rows = np.array([[1, 0.5, -0.001, 4e12], [900, 2, 0.25, 0]])
    with quiet():
        model = small("Perceptron", scale="minmax", precision=8).fit(rows, [0, 1])
        assert scales_of(model, tmp_path) == [1, 10, 1000, 1e-4]
        model.partial_fit([[1.25, 1, 0, 0]], [0])
    assert scales_of(model, tmp_path) == [100, 10, 1000, 1e-4]


@pytest.mark.parametrize("table", ["decimals", "whole extremes", "mixed"])
def test_a_model_without_a_record_of_its_decimals_still_encodes(table, tmp_path):
    with quiet():
        model = small("LVQ", scale="minmax", precision=8).fit(rows := TABLES[table], Y)
    del model.reading_decimals_
    ns.export_c(model, tmp_path)
    assert_array_equal(through_the_example(tmp_path, rows)[1], codes_of(model, rows))


def test_a_file_of_an_earlier_release_exports(tmp_path):
    model = ns.load(Path(__file__).parents[1] / "saved/v3/lvq-changed.npz")
    rows = UNIT[:, : model.n_features_in_].round(3)
    ns.export_c(model, tmp_path)
    answers, _ = through_the_example(tmp_path, rows)
    assert_array_equal(model.classes_[answers.astype(int)], model.predict(rows))


def test_the_self_test_fails_if_encode_is_wrong(tmp_path):
    rows = TABLES["decimals"]
    for scale, test in ((0, 1), (rows, Y)), ((0, 2), None):
        with quiet():
            model = small("LVQ", scale=scale, precision={"input": "u8/8", "weight": "s12/10"})
            ns.export_c(model.fit(rows, Y), tmp_path, test=test)
    assert c_verdict(tmp_path).startswith("FAIL: encoding row 0")


def test_rows_that_the_scales_cannot_pass_are_reported(tmp_path):
    with quiet():
        model = small("LVQ", scale="minmax", precision=8).fit(UNIT.round(), Y)
    with pytest.warns(UserWarning, match="Train on rows with as many decimals"):
        ns.export_c(model, tmp_path, test=(UNIT, Y))
