import textwrap

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from support import command, python

import neurosim as ns
from neurosim.cli import main

REGRESSORS = "lms", "mlp-regressor"


@pytest.fixture
def flowers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = load_iris(return_X_y=True)
    table = pd.DataFrame(X, columns=["a", "b", "<i>c", "d"]).assign(
        kind=np.array(["=1+1", "NA", "<b>"])[y]
    )
    table.to_csv("flowers.csv", index=False)
    return table


def test_help_imports_neither_numba_nor_scikit_learn():
    code = "import sys; from neurosim.cli import main; main(['--help'], standalone_mode=False)"
    shown = python(f"{code}; print({{'numba', 'sklearn', 'pandas'}} & set(sys.modules))")
    assert "sweep" in shown
    assert shown.endswith("set()\n")


@pytest.mark.parametrize("name", main.list_commands(None))
def test_help_gives_an_example_and_a_sentence_for_every_option(name):
    shown = command(name, "--help").stdout
    assert f"neurosim {name} " in shown.partition("Example:\n")[2]
    for option in main.get_command(None, name).params:
        if option.param_type_name == "option":
            assert option.help.endswith("."), option.name
            assert option.opts[0] in shown


@pytest.mark.parametrize(
    ("arguments", "file"),
    [
        ("sweep --bits 4,8-9,float16 --seeds 2 -p epochs=3", "results.csv"),
        (
            "sweep --bits 6 --rounding floor,ceil --precision output=20 --test flowers.csv "
            "--seeds 2 --no-tune",
            "results.csv",
        ),
        ("sweep --vary faults.flipped=0,0.1 --precision 8 --seeds 2", "results.csv"),
        ("sweep --vary device.noise=0,0.5 -p device=potentiometer --seeds 1", "results.csv"),
        ("compare --precision 10 --seed 3 --seeds 2", "signals.csv"),
        (
            "minimize --tolerance 0.1 --seeds 1 -p epochs=2 --precision input=8 --no-tune "
            "--rounding nearest_even",
            "results.csv",
        ),
    ],
)
def test_a_study_prints_the_python_that_equals_it(flowers, arguments, file, tmp_path):
    name, *options = arguments.split()
    result = command(name, "flowers.csv", "--model", "lvq", "--out", "study", "--jobs", 1, *options)
    assert result.exit_code == 0, result.output
    assert "150 rows, 4 features, label 'kind', 3 classes" in result.stdout
    script = textwrap.dedent(result.stdout.partition("In Python:\n")[2].partition("\nWrote")[0])
    exec(script, names := {})
    assert all(line in result.stdout.replace(".\n  ", ". ") for line in names["result"].conclusion)
    assert len(pd.read_csv(tmp_path / "study" / file))
    assert "<b>" not in (tmp_path / "study/report.html").read_text()


def test_a_files_order_is_the_stream(flowers):
    flowers.sample(frac=1, random_state=0).to_csv("mixed.csv", index=False)
    line = "sweep mixed.csv --model traced --bits 16 --chunk-size 25 --seeds 1 --scale none --out ."
    assert command(*line.split()).exit_code == 0
    chunks = ns.test_then_train(ns.TRACED(), *ns.read_table("mixed.csv"), chunk_size=25)
    assert pd.read_csv("results.csv")["float_score"][0] == pytest.approx(chunks["score"].mean())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("sweep absent.csv --model lvq", "absent.csv"),
        ("sweep iris --model svm", "perceptron"),
        ("sweep iris --model lvq --bits 9-2", "rising from 1 to 32"),
        ("sweep iris --model lvq --bits 2..8", "a range as 2-8"),
        ("sweep iris --model lvq --bits Q3.12", "ambiguous"),
        ("sweep iris --model lvq --rounding up", "rounding must be one of"),
        ("sweep iris --model lvq -p speed=3", "no parameter 'speed'"),
        ("sweep iris --model lvq -p epochs=many", "epochs must be"),
        ("sweep iris --model lvq --bits 8 --precision wieght=3", "unknown signal"),
        ("sweep iris --model lvq --seeds 99999999", "seeds"),
        ("sweep iris --model lvq --vary faults.melted=1", "flipped, stuck, dead"),
        ("sweep iris --model lvq --vary speed=1,2", "speed"),
        ("sweep iris --model fuzzy-c-means --chunk-size 9", "no partial_fit"),
        ("sweep flowers.csv --model lvq --label a", "fraction"),
        ("compare iris --model lvq", "--precision"),
        ("minimize iris --model lvq --precision 8", "pins one signal"),
        ("train iris --model lvq --no-label", "needs labels"),
        ("explore streams --model lvq --test flowers.csv", "not for streams"),
        ("predict flowers.csv flowers.csv", "not a saved neurosim model"),
    ],
)
def test_bad_input_gets_one_line_and_no_output(flowers, arguments, cause, tmp_path):
    result = command(*arguments.split(), "--out", "out")
    [line] = [line for line in result.stderr.splitlines() if line and "━" not in line]
    assert (result.exit_code > 0, line[:6]) == (True, "Error:")
    assert cause in line
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", [name for name in ns.LEARNERS if name not in REGRESSORS])
def test_train_then_predict_matches_columns_by_name(flowers, name):
    assert (
        command(
            "train", "flowers.csv", "--model", name, "--precision", "12", "--out", "m.npz"
        ).exit_code
        == 0
    )
    scale = "standard" if name == "mlp" else "minmax"
    model = getattr(ns, ns.LEARNERS[name])(precision=12, scale=scale, random_state=0)
    X, y = ns.read_table("flowers.csv")
    rows = y == min(y) if name == "novelty" else slice(None)  # It learns from one label alone.
    answers = model.fit(X[rows], y[rows]).predict(X)
    expected = [f"'{a}" if a == "=1+1" else str(a) for a in answers]
    flowers[["d", "<i>c", "b", "a"]].assign(note="x").to_csv("moved.csv", index=False, sep=";")
    flowers.to_csv("bare.csv", index=False, header=False)
    flowers.drop(columns="kind").to_csv("features.csv", index=False, header=False)
    for file in "moved.csv", "bare.csv", "features.csv":
        assert command("predict", "m.npz", file).stdout.split() == ["prediction", *expected]


def test_predict_names_a_missing_column_and_keeps_its_input(flowers):
    command("train", "flowers.csv", "--model", "lvq", "--out", "m.npz")
    flowers.drop(columns="b").to_csv("short.csv", index=False)
    assert (
        "lacks columns that the model has: 'b'" in command("predict", "m.npz", "short.csv").stderr
    )
    assert (
        "is an input" in command("predict", "m.npz", "flowers.csv", "--out", "flowers.csv").stderr
    )


def test_a_regressor_with_hidden_layers_takes_a_word_length_beside_a_named_signal(flowers):
    options = "--model mlp-regressor -p hidden=6,4 --precision 10 --precision hidden2.weight=12"
    done = command(*f"train flowers.csv --label a --drop kind {options} --out m.npz".split())
    assert done.exit_code == 0, done.output
    model = ns.load("m.npz")
    assert (model.scale, [len(biases) for biases in model.intercepts_]) == ("standard", [6, 4, 1])
    names = "target", "hidden1.weight", "hidden1.activation", "hidden2.weight", "weight"
    assert [model.precision_[name].bits for name in names] == [10, 10, 10, 12, 10]


def test_a_grid_varies_the_layers_and_a_signal_of_one_layer(flowers):
    varied = "--vary hidden=6,(6,4) --vary precision.hidden1.weight=9,11 --vary faults.dead=0.2"
    options = f"--model mlp -p epochs=3 --precision 12 --seeds 2 --jobs 1 {varied}"
    done = command(*f"sweep flowers.csv {options} --out grid".split())
    assert done.exit_code == 0, done.output
    table = pd.read_csv("grid/results.csv").dropna(subset="precision__hidden1__weight")
    # Each unit has a bias as wide as its weights, and there are 4 inputs and 3 classes.
    later_layers = 7 * 3 * 12, (7 * 4 + 5 * 3) * 12
    expected = {5 * 6 * bits + later for bits in (9, 11) for later in later_layers}
    assert expected <= set(table["memory_bits"])
