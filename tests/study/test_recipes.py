"""The commands and the Python that a study prints give the model that it has judged."""

import re
import shlex
import textwrap

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from support import command, quiet

import neurosim as ns

STUDIES = {
    "sweep": "sweep wine.csv --model lvq --bits 5-8 --tolerance 0.03 --seeds 10",
    "options": "sweep wine.csv --model perceptron --bits 8-12 --tolerance 0.1 --drop alcohol "
    "--scale=-10,2000 -p epochs=5 -p average=true --test wine.csv --seeds 5",
    "stream": "sweep wine.csv --model lvq --bits 8-12 --tolerance 0.05 --chunk-size 40",
    "pretrain": "sweep wine.csv --model lvq --bits 8,12 --tolerance 0.05 --pretrain first.csv",
    "filter": "sweep echo.csv --model lms --taps 3 --bits 10-16 -p epochs=2",
    "layers": "sweep wine.csv --model mlp -p hidden=8,6 -p epochs=5 --bits 10 --tolerance 0.2 "
    "--precision last.accumulator=14 --seeds 3 --no-tune",
    "cure": "compare wine.csv --model lvq --precision u4/5 --tolerance 0.03",
    "minimize": "minimize wine.csv --model lvq -p epochs=3 --tolerance 0.05 --seeds 2 "
    "--rounding nearest_even",
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wine = load_wine(as_frame=True).frame.sample(frac=1, random_state=0)
    wine.to_csv("wine.csv", index=False)
    wine[:40].to_csv("first.csv", index=False)
    far, noise = np.random.default_rng(0).uniform(-1, 1, (2, 1500))
    echo = np.convolve(far, [0.5, -0.3, 0.1])[:1500] + noise / 100
    pd.DataFrame({"far": far, "echo": echo}).to_csv("echo.csv", index=False)


@pytest.mark.parametrize("study", STUDIES.values(), ids=STUDIES)
def test_the_command_and_the_python_give_one_model_with_the_printed_formats(study):
    printed = command(*study.split()).stdout
    pattern = (
        r"  (Train .*)\n  On the command line:\n((?:    .*\n)+)  In a program:\n((?:    .*\n)+)"
    )
    recipes = re.findall(pattern, printed)
    assert recipes, printed
    for text, commands, program in recipes:
        for line in commands.splitlines():
            done = command(*(words := shlex.split(line))[1:])
            assert done.exit_code == 0, done.output
        with quiet():
            exec(textwrap.dedent(program), names := {})
        saved, model = ns.load(words[-1]), names["model"]
        for ours, theirs in zip(saved.network_.tables(), model.network_.tables(), strict=True):
            assert np.array_equal(ours.value, theirs.value)
        assert saved.precision_ == model.precision_
        formats = re.findall(r"([\w.]+) in ([su]\d+/-?\d+(?::\w+)?)", text)
        assert len(formats) >= 2
        for key, form in formats:  # A bare name means that signal in every layer.
            named = {
                str(own)
                for name, own in model.precision_.items()
                if key in (name, f"last.{name}", name.rpartition(".")[2])
            }
            assert named == {form}


def test_the_stated_bytes_are_those_of_the_model():
    result = ns.sweep(
        ns.LVQ(scale="minmax"), *load_wine(return_X_y=True), precisions=[12], tune=False
    )
    assert result.needs()["nearest_even"].memory_bytes == 176  # 9 × 13 weights of 12 bits.
    assert "take 176 bytes if packed bit by bit, or 234 bytes as ordinary C integers" in str(result)


def test_a_model_that_no_command_describes_gets_only_its_python():
    model = ns.LVQ(scale="minmax", device=ns.Device(limits=2))
    printed = str(ns.sweep(model, *load_wine(return_X_y=True), precisions=[14], tune=False))
    assert "neurosim train" not in printed
    assert "model = ns.LVQ(device=ns.Device(" in printed
