import numpy as np
import pytest
from support import command, needs, quiet, split

import neurosim as ns

X, X_TEST, Y, Y_TEST = split("wine")


def test_a_design_keeps_its_budget_and_its_score_is_from_unseen_rows():
    result = ns.design(X, Y, target="cortex-m0", ram=120, test=(X_TEST, Y_TEST))
    assert ns.estimate(result.model, "cortex-m0").ram_bytes == result.resources.ram_bytes <= 120
    assert result.score == result.model.score(X_TEST, Y_TEST) > 0.9
    assert not result.table["fits"].all()
    assert result.front.groupby("learner")["score"].is_monotonic_increasing.all()
    other = ns.design(X, Y, target="cortex-m0", ram=120, test=(X_TEST, np.roll(Y_TEST, 1)))
    assert repr(other.model) == repr(result.model)


def test_it_says_so_when_nothing_fits():
    with pytest.raises(ValueError, match=r"nothing fits 20 bytes of RAM .* takes about \d\d"):
        ns.design(X, Y, target="atmega328p", ram=20)
    with pytest.raises(ValueError, match="atmega328p has only 2,048 bytes of RAM"):
        ns.design(X, Y, target="atmega328p", ram=8192)
    with pytest.raises(ValueError, match="luts is no budget for cortex-m0"):
        ns.design(X, Y, target="cortex-m0", luts=500)


@needs("gcc")
def test_the_command_writes_a_proved_design(tmp_path):
    result = command("design", "iris", "--target", "cortex-m0", "--ram", "0.1k", "--out", tmp_path)
    assert "The self-test ran on this computer on 30 rows" in result.output
    report = (tmp_path / "report.html").read_text("utf-8")
    for heading in "Score against memory", "Confusion matrix", "What was verified by what":
        assert f"<h2>{heading}</h2>" in report
    assert ns.estimate(ns.load(tmp_path / "model.npz"), "cortex-m0").ram_bytes <= 102


def test_a_minimum_for_a_chip_takes_no_more_than_the_uniform_width():
    model = ns.LVQ(scale="minmax", epochs=5)
    answer = ns.minimize_bits(model, X, Y, target="cortex-m0", tolerance=0.04, tune=False).learning
    assert answer.cost <= answer.uniform_cost
    chosen = model.set_params(**answer.parameters).fit(X, Y)
    assert answer.resources.ram_bytes == ns.estimate(chosen, "cortex-m0").ram_bytes


def test_a_design_keeps_its_score_when_it_goes_on_learning():
    rows, new_rows, labels, truth = split("digits")
    result = ns.design(rows, labels, target="cortex-m0", ram=1500, test=(new_rows, truth))
    assert "It ships at a rate of " in repr(result)
    with quiet():
        for _ in range(3):
            result.model.partial_fit(rows, labels)
    assert result.model.score(new_rows, truth) > result.score - 0.02


def test_whole_numbers_may_be_values_to_follow():
    counts = np.random.default_rng(0).integers(-500, 500, 600)
    line, echo = ns.delay_line(counts, 3), np.convolve(counts, [2, -1])[:600]
    for rows, real in (line, False), (line.copy(), True):
        result = ns.design(rows, echo, target="cortex-m0", real=real, scale=None)
        assert isinstance(result.model, ns.LMS)
        assert result.score > 30


@needs("qemu-arm")
def test_the_compiler_has_the_last_word_on_flash():
    result = ns.design(*split("iris")[::2], target="cortex-m0", flash=390)
    assert result.resources.flash_bytes <= 390 < ns.estimate(result.model, "cortex-m0").flash_bytes
