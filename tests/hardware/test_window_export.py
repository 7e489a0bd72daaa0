"""A window in C, against the slow model and the simulator."""

import numpy as np
import pandas as pd
import pytest
import slow_window
from exports import as_text, c_output, c_verdict, example_in, icarus_verdict
from support import needs, needs_library

import neurosim as ns
from neurosim.hardware import chips

LEAST, GREATEST = -(2**31), 2**31 - 1
PUSH_ALL = r"""
int main(void) {
    static model_state model;
    int32_t readings[MODEL_CHANNELS];
    model_input_t sample[MODEL_FEATURES];
    model_reset(&model);
    for (;;) {
        for (int k = 0; k < MODEL_CHANNELS; k++) if (scanf("%d", &readings[k]) != 1) return 0;
        if (!model_push(&model, readings, sample)) continue;
        for (int k = 0; k < MODEL_FEATURES; k++) printf("%d ", model.features[k]);
    }
}
"""
SHAPES = [(2, 1), (7, 3), (8, 8), (5, 13), (16, 1), (40, 17)]


def log(rows=90):
    """Return readings of two people, who each rest and then walk."""
    y, groups = np.tile(np.repeat(["rest", "walk"], rows), 2), np.repeat([4, 9], 2 * rows)
    noise = np.random.default_rng(0).normal(size=(4 * rows, 3))
    readings = noise * np.where(y == "walk", 2, 0.5)[:, None] + [0, 980, -3]
    return (
        pd.DataFrame(readings, columns=["ax", "*/ p", "t"]).round({"ax": 3, "*/ p": 0}),
        y,
        groups,
    )


def trained(window, readings, y, groups=None, learner=ns.LVQ, **settings):
    cut = window.cut(readings, y, groups)
    model = learner(**dict(scale="minmax", precision=8, epochs=1, random_state=0) | settings)
    return model.fit(cut.X, cut.y).with_stage(window)


def state_bytes(window):
    return ns.estimate(trained(window, *log()), "atmega328p").ram_bytes


@needs("gcc")
@pytest.mark.parametrize(("length", "hop"), SHAPES)
@pytest.mark.parametrize("reach", [20, 9000, 2**31])
def test_push_gives_the_slow_models_features_for_any_reading(length, hop, reach, tmp_path):
    random = np.random.default_rng(length)
    usual = random.integers(-reach, reach, (240, 3)) // [1, 2**10, 3] + [0, 10**9, 0]
    window = ns.Window(length, hop).fit(usual)
    if length % 2:
        window = window.keeping(random.permutation(15)[:length])
    ns.export_c(trained(window, usual, np.repeat([0, 1], 120)), tmp_path)
    wild = random.choice([LEAST, GREATEST], (90, 3))
    rows = np.vstack([usual[:90], wild, np.full((60, 3), GREATEST), np.full((60, 3), LEAST)])
    printed = c_output(tmp_path, PUSH_ALL, as_text(rows)).split()
    assert list(map(int, printed)) == np.ravel(slow_window.features(window, rows)).tolist()


@needs("gcc")
@pytest.mark.parametrize(("length", "hop"), SHAPES)
def test_the_self_test_runs_from_readings_through_several_recordings(length, hop, tmp_path):
    readings, y, groups = log(61)
    model = trained(ns.Window(length, hop).fit(readings), readings, y, groups, ns.Perceptron)
    *_, test = ns.export_c(model, tmp_path, test=(readings, y, groups))
    assert "model_push(" in test.read_text()
    assert c_verdict(tmp_path) == "PASS"


@needs("gcc")
def test_the_self_test_finds_a_window_that_does_not_restart(tmp_path):
    readings, y, groups = log(61)
    model = trained(ns.Window(8).fit(readings), readings, y, groups)
    _, source, _ = ns.export_c(model, tmp_path, test=(readings, y, groups))
    source.write_text(source.read_text().replace("model->due = 8;", "(void)model;"))
    assert c_verdict(tmp_path).startswith("FAIL: pushing row 63")


@needs("gcc")
@pytest.mark.parametrize(
    "settings",
    [
        dict(scale="standard", precision=12),
        dict(precision={"input": "u8/8:stochastic", "weight": "u8/8"}),
        dict(learner=ns.MLP, hidden=4, precision=12),
        dict(learner=ns.FuzzyARTMAP),
        dict(learner=ns.Novelty),
    ],
    ids=["standard", "no codes", "layers", "art", "novelty"],
)
@pytest.mark.filterwarnings("ignore::neurosim.PrecisionWarning")
def test_a_window_stands_before_any_learner(settings, tmp_path):
    readings, y, groups = log()
    model = trained(ns.Window(16).fit(readings), readings, y, groups, **settings)
    ns.export_c(model, tmp_path, test=(readings, y))
    assert c_verdict(tmp_path) == "PASS"


@needs("gcc")
def test_a_regressors_whole_targets_end_no_recording(tmp_path):
    readings, _, _ = log()
    window, targets = ns.Window(8).fit(readings), np.arange(len(readings)) % 3
    cut = window.cut(readings, targets, regression=True)
    model = ns.LMS(scale="minmax", precision=12).fit(cut.X, cut.y).with_stage(window)
    ns.export_c(model, tmp_path, test=(readings, targets))
    assert c_verdict(tmp_path) == "PASS"


@needs("gcc")
def test_rows_that_are_already_cut_start_from_codes(tmp_path):
    readings, y, groups = log()
    window = ns.Window(16).fit(readings)
    model, cut = trained(window, readings, y, groups), window.cut(readings, y, groups)
    texts = [
        ns.export_c(model, tmp_path, test=rows)[-1].read_text() for rows in (cut, (cut.X, cut.y))
    ]
    assert texts[0] == texts[1]
    assert "model_push(" not in texts[0]
    assert c_verdict(tmp_path) == "PASS"


@needs("gcc")
def test_the_headers_example_gives_the_simulators_answers(tmp_path):
    readings, y, groups = log()
    window = ns.Window(16).fit(readings)
    model = trained(window, readings, y, groups)
    header, _ = ns.export_c(model, tmp_path, learn=False)
    start, step = example_in(header)
    main = f"""
        int main(void) {{
            {start}
            double values[3];
            while (scanf("%lf %lf %lf", values, values + 1, values + 2) == 3) {{
                {step.removesuffix("}")} puts(model_labels[answer]); }}
            }}
        }}
    """
    expected = model.predict(window.cut(readings).X).tolist()
    assert c_output(tmp_path, main, as_text(readings)).split() == expected
    assert set(expected) == {"rest", "walk"}


@needs("gcc")
def test_saved_bytes_hold_what_was_learned_and_no_open_window(tmp_path):
    readings, y, groups = log()
    model = trained(ns.Window(4).fit(readings), readings, y, groups)
    ns.export_c(model, tmp_path)
    printed = c_output(
        tmp_path,
        r"""
        #include <string.h>
        static model_state model;
        static model_input_t sample[MODEL_FEATURES];
        static int push(void) { return model_push(&model, (int32_t[]){1, 2, 3}, sample); }
        static int pushes(void) { int count = 1; while (!push()) count++; return count; }
        static void keep(const char *name, const void *bytes, size_t size) {
            FILE *file = fopen(name, "wb"); fwrite(bytes, 1, size, file); fclose(file);
        }
        int main(void) {
            uint8_t before[MODEL_SAVED_BYTES], after[MODEL_SAVED_BYTES];
            model_reset(&model);
            pushes();
            model_learn(&model, sample, 1);
            model_save(&model, before);
            push();
            model_restart(&model);
            printf("%d ", pushes());
            push();
            model_save(&model, after);
            keep("saved", after, sizeof after);
            keep("plain", &model, sizeof model);
            printf("%d %d ", memcmp(before, after, sizeof after), model_load(&model, after));
            printf("%d", pushes());
        }
        """,
    )
    assert printed == "4 0 0 4"
    saved, plain = (ns.with_state(model, (tmp_path / n).read_bytes()) for n in ("saved", "plain"))
    assert (saved.prototypes_ == plain.prototypes_).all()
    assert (saved.prototypes_ != model.prototypes_).any()
    assert saved.stage_ == model.stage_
    other = model.with_stage(ns.Window(4, 1).fit(readings))
    with pytest.raises(ValueError, match="another model"):
        ns.with_state(other, (tmp_path / "saved").read_bytes())


def test_the_window_takes_the_lesser_of_a_ring_and_open_totals():
    readings = log()[0].round(2)  # Levels of two bytes.
    sizes = {
        (length, hop): state_bytes(ns.Window(length, hop).fit(readings))
        for length in (32, 64)
        for hop in (1, length // 2)
    }
    assert sizes[64, 1] - sizes[32, 1] == 32 * 3 * 2
    assert sizes[64, 32] == sizes[32, 16] < sizes[32, 1]


def test_dropped_features_cost_nothing(tmp_path):
    readings, y, groups = log()
    means = ns.Window(32, features=["mean"]).fit(readings)
    kept = ns.Window(32).fit(readings).keeping([0, 5, 10])
    sources = [
        ns.export_c(trained(window, readings, y, groups), tmp_path)[1].read_text()
        for window in (means, kept)
    ]
    assert sources[0] == sources[1]
    assert "square_root" not in sources[1]


@pytest.mark.parametrize(
    "target",
    [
        pytest.param("cortex-m0", marks=needs("qemu-arm")),
        pytest.param("atmega328p", marks=[needs("avr-gcc"), needs_library("simavr")]),
    ],
)
@pytest.mark.parametrize(
    ("length", "hop", "decimals"), [(32, 16, 4), (12, 1, 1), (30, 45, 2), (8, 4, 8)]
)
def test_chips_answer_as_the_simulator_from_readings(target, length, hop, decimals):
    readings, y, groups = log()
    readings = readings.round(decimals)
    model = trained(ns.Window(length, hop).fit(readings), readings, y, groups)
    readings.iloc[length : length + 2] = [[1e12] * 3, [-1e12] * 3]
    measured = ns.measure(model, target, rows=(readings, y, groups))
    estimated = ns.estimate(model, target)
    assert estimated.ram_bytes == measured.ram_bytes
    assert estimated.flash_bytes == pytest.approx(measured.flash_bytes, rel=0.25)
    assert estimated.push_instructions == pytest.approx(measured.push_instructions, rel=0.25)


@needs("qemu-arm")
def test_measure_notices_a_wrong_feature(monkeypatch):
    def export_with_a_fault(*arguments, **options):
        _, source = ns.export_c(*arguments, **options)
        source.write_text(
            source.read_text().replace("statistic + offset", "statistic + offset + 1")
        )

    readings, y, groups = log()
    monkeypatch.setattr(chips, "export_c", export_with_a_fault)
    with pytest.raises(ValueError, match="otherwise than the simulator"):
        ns.measure(trained(ns.Window(8).fit(readings), readings, y, groups), "cortex-m0")


@needs("iverilog")
def test_a_core_says_that_it_takes_the_features_codes(tmp_path):
    readings, y, groups = log(40)
    model = trained(ns.Window(16).fit(readings), readings, y, groups)
    core, _ = ns.export_verilog(model, tmp_path, test=(readings, y, groups))
    assert "does not hold the model's window" in core.read_text()
    assert icarus_verdict(tmp_path) == "PASS"
