import numpy as np
import pandas as pd
import pytest
from support import command

import neurosim as ns

RANDOM = np.random.default_rng(0)
SIGNAL = RANDOM.uniform(-0.9, 0.9, 3000)
X = ns.delay_line(SIGNAL, 4)
ECHO = X @ [0.5, -0.3, 0.2, 0.1] + 0.003 * RANDOM.standard_normal(3000)
MODEL = ns.LMS(fit_intercept=False, epochs=2)


def test_a_sweep_judges_in_decibels(tmp_path):
    result = ns.sweep(MODEL, X, ECHO, precisions=[6, 8, 16], tune=False)
    scores = result.table.groupby("precision")["score"].mean()
    assert scores[16] == pytest.approx(10 * np.log10(np.mean(ECHO**2) / 0.003**2), abs=0.6)
    assert 6 < scores[8] - scores[6] < 20  # A bit is worth about 6 dB.
    assert result.needs()["nearest_even"].bits == 16
    result.report(tmp_path / "report.html")
    assert "Error against time" in (tmp_path / "report.html").read_text("utf-8")


def test_compare_finds_the_stall():
    result = ns.compare(ns.LMS(**MODEL.get_params() | {"precision": {"weight": 8}}), X, ECHO)
    assert result.verdict == "faulty"
    assert "updates are lost" in str(result.diagnosis)


def test_the_commands_read_a_signal(tmp_path):
    pd.DataFrame({"far": SIGNAL, "echo": ECHO}).to_csv(data := tmp_path / "echo.csv", index=False)
    saved = tmp_path / "lms.npz"
    command("train", data, "--model", "lms", "--taps", 4, "--precision", 16, "--out", saved)
    assert ns.load(saved).coef_ == pytest.approx([0.5, -0.3, 0.2, 0.1], abs=0.005)
    command("predict", saved, data, "--out", answers := tmp_path / "answers.csv")
    assert pd.read_csv(answers).iloc[:, 0].to_numpy() == pytest.approx(ECHO, abs=0.015)
    command("export", saved, "--out", tmp_path)
    assert "#define MODEL_FEATURES 1\n" in (tmp_path / "model.h").read_text()
