import pickle

import numpy as np
import pandas as pd
import pytest
from support import ROOT

import neurosim as ns

SIGNAL = 2048 + np.random.default_rng(0).integers(-100, 100, 300) / 4
ECHO = np.convolve(SIGNAL - 2048, [0, 0.5, -0.25])[:300]
LINE = ns.delay_line(SIGNAL, 4)


def test_a_line_does_not_run_across_two_groups():
    groups = np.repeat(["a", "b", "a"], [5, 2, 3])
    cut = ns.DelayLine(3).fit(SIGNAL[:10]).cut(SIGNAL[:10], ECHO[:10], groups)
    recordings = pd.Series(SIGNAL[:10]).groupby(runs := np.repeat([0, 1, 2], [5, 2, 3]))
    expected = np.column_stack([recordings.shift(delay, fill_value=0) for delay in range(3)])
    assert cut.X.tolist() == expected.tolist()
    assert cut.recordings.tolist() == runs.tolist()
    assert cut.starts.tolist() == [0, 0, 0, 1, 2, 5, 5, 7, 7, 7]


@pytest.mark.parametrize("scale", [None, "minmax", "standard"])
@pytest.mark.parametrize("rows", [slice(None), slice(20, None)])
def test_a_copy_gives_the_same_file_and_export_as_the_view(scale, rows, tmp_path):
    found = []
    for X in LINE[rows], LINE[rows].copy(), np.asfortranarray(LINE[rows]):
        model = ns.LMS(precision=16, scale=scale, random_state=0).fit(X, ECHO[rows])
        ns.save(model := model.with_delay_line(), tmp_path / "model")
        code = [path.read_text() for path in ns.export_c(model, tmp_path)]
        with np.load(tmp_path / "model") as saved:
            found.append((saved["digest"].item(), code))
    assert found[0] == found[1] == found[2]


def test_a_copy_gives_the_same_study_as_the_view():
    model = ns.LMS(epochs=2)
    view, copy = (
        ns.sweep(model, X, ECHO, precisions=[16], seeds=2, n_jobs=1) for X in (LINE, LINE.copy())
    )
    assert str(view) == str(copy)


@pytest.mark.parametrize("scale", [None, "minmax", "standard"])
def test_the_lines_of_several_groups_share_one_scale(scale):
    cut = ns.DelayLine(4).cut(SIGNAL, ECHO, np.arange(300) // 100)
    assert ns.LMS(scale=scale).fit(cut.X, cut.y).with_delay_line().taps_ == 4


def test_a_table_with_many_zeros_keeps_a_scale_for_each_column():
    X = np.column_stack([SIGNAL, np.zeros(300)])
    with pytest.raises(ValueError, match="scales of their own"):
        ns.LMS(scale="minmax").fit(X, ECHO).with_delay_line()


@pytest.mark.parametrize("stage", [ns.DelayLine(4), ns.Window(8).fit(SIGNAL).keeping([0, 3])])
def test_a_stage_lasts_until_the_next_fit(stage, tmp_path):
    X = stage.cut(SIGNAL).X
    y = X[:, 0] / X[:, 0].max()
    model = ns.LMS(precision={"input": 16, "weight": "s24/16"}, scale="minmax").fit(X, y)
    model = model.with_stage(stage)
    ns.save(model, tmp_path / "model")
    twins = [
        ns.load(tmp_path / "model"),
        pickle.loads(pickle.dumps(model)),
        model.with_precision(12),
        model.with_faults(flipped=0.01, random_state=0),
        ns.with_state(model, ns.state_words(model, exported=model)),
        model.partial_fit(X, y),
    ]
    assert [twin.stage_ for twin in twins] == [stage] * len(twins)
    for bare in model.with_stage(None), model.fit(X, y):
        assert not hasattr(bare, "stage_")
        assert not hasattr(bare, "taps_")


@pytest.mark.parametrize(
    ("stage", "cause"),
    [(ns.DelayLine(3), "gives 3 features"), (ns.Window(8), "fit first"), (4, "must be a Window")],
)
def test_a_stage_must_suit_the_model(stage, cause):
    with pytest.raises(ValueError, match=cause):
        ns.LMS().fit(LINE, ECHO).with_stage(stage)


def test_the_taps_of_a_released_file_become_a_stage():
    assert ns.load(ROOT / "tests/saved/v3/lms-taps.npz").stage_ == ns.DelayLine(3)
