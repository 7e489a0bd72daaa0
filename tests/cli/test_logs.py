"""The commands on raw sensor logs: windows, groups, delay lines and novelty."""

import io
import shlex
import shutil
import subprocess
import textwrap

import numpy as np
import pandas as pd
import pytest
from support import command

import neurosim as ns

CHANNELS = ["ax", "ay"]
TRAIN = "train log.csv --model lvq --precision 8 --group subject --window 20 --out m.npz"


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    activity = np.tile(np.repeat(["rest", "walk"], [125, 75]), 3)
    noise = np.random.default_rng(0).normal(size=(600, 2))
    readings = (noise * np.where(activity == "walk", 2, 0.2)[:, None]).round(2)
    table = pd.DataFrame(readings, columns=CHANNELS).assign(activity=activity)
    table.insert(0, "subject", np.repeat([7, 8, 9], 200))
    table.to_csv("log.csv", index=False)
    return table


def run(line):
    result = command(*shlex.split(line))
    assert result.exit_code == 0, result.output
    return result


def refusal(line):
    result = command(*shlex.split(line))
    assert result.exit_code
    return result.output


def answers(line):
    return pd.read_csv(io.StringIO(run(line).stdout))


def printed_model(result):
    script = textwrap.dedent(result.stdout.partition("In Python:\n")[2].partition("\nWrote")[0])
    exec(script.partition("ns.save")[0], names := {})
    return names["model"]


def weights(model):
    return model.network_.parts.units.weights.tolist()


def window_starts(*lengths):
    firsts = np.cumsum([0, *lengths])
    return [int(a + k) for a, n in zip(firsts, lengths, strict=False) for k in range(0, n - 19, 10)]


def test_a_windowed_model_answers_a_raw_log_without_options(log):
    trained = run(TRAIN)
    assert weights(printed_model(trained)) == weights(ns.load("m.npz"))
    result = run("predict m.npz log.csv")
    found = pd.read_csv(io.StringIO(result.stdout))
    assert found.first_row.tolist() == window_starts(*[125, 75] * 3)
    assert (found.last_row == found.first_row + 19).all()
    assert found.prediction.tolist() == log.activity[found.first_row].tolist()
    assert "accuracy on the windows is 100.0%" in result.stderr
    for _ in range(2):  # An earlier file of answers may be replaced.
        run("predict m.npz log.csv --out answers.csv")


@pytest.mark.parametrize(
    ("columns", "lengths"),
    [
        (["ay", "ax"], [600]),
        (["ax", "subject", "ay"], [200] * 3),
        (["ax", "ay", "activity"], [125, 75] * 3),
    ],
)
def test_a_log_may_lack_its_label_and_its_groups(log, columns, lengths):
    run(TRAIN)
    log[columns].to_csv("new.csv", index=False)
    assert answers("predict m.npz new.csv").first_row.tolist() == window_starts(*lengths)


def test_files_without_names_are_matched_by_place(log):
    log.to_csv("log.csv", index=False, header=False)
    run(TRAIN.replace("subject", "0"))
    assert answers("predict m.npz log.csv").first_row.tolist() == window_starts(*[125, 75] * 3)
    log[[*CHANNELS, "subject"]].to_csv("new.csv", index=False, header=False)
    found = answers("predict m.npz new.csv --group 2")
    assert found.first_row.tolist() == window_starts(200, 200, 200)


def test_labels_that_are_missing_do_not_stop_a_prediction(log):
    run(TRAIN)
    log.assign(activity=log.activity.where(log.index < 300)).to_csv("new.csv", index=False)
    assert answers("predict m.npz new.csv").first_row.tolist() == window_starts(200, 200, 200)


def test_new_groups_are_scored_apart_from_those_of_training(log):
    log[log.subject < 9].to_csv("log.csv", index=False)
    swapped = log.activity.map({"rest": "walk", "walk": "rest"})
    test = log.assign(activity=swapped.where(log.subject == 9, log.activity))
    test.to_csv("test.csv", index=False)
    shown = run(f"{TRAIN} --test test.csv").stdout
    assert "test windows of 1 new group is 0.0%" in shown
    assert "test windows of 2 training groups is 100.0%" in shown


def test_a_saved_model_goes_on_with_its_own_window(log):
    run(TRAIN)
    result = run("train log.csv --from m.npz --round-to 6 --out later.npz")
    later = ns.load("later.npz")
    assert later.stage_ == ns.load("m.npz").stage_
    assert weights(printed_model(result)) == weights(later)
    assert "trained with --window 20 --hop 10" in refusal("predict later.npz log.csv --window 30")


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
def test_the_other_commands_take_a_raw_log(log):
    run(TRAIN)
    run("export m.npz --test log.csv --out c")
    built = "gcc model.c model_test.c -o test && ./test"
    assert "PASS" in subprocess.check_output(built, shell=True, cwd="c", text=True)
    run("vectors m.npz log.csv --out vectors")
    run("explore log.csv --model lvq --group subject --window 20 -p epochs=1 --test log.csv")
    with open("explore.html", encoding="utf-8") as page:
        assert "ax_spread" in page.read()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--window 20", "--group subject"),
        ("--group subject --hop 5", "needs --window"),
        ("--group subject --window 20 --taps 4", "not both"),
        ("--group subject --window 100", "longer than the recording"),
        ("--group subject --window 1000", "too short"),
        ("--group activity --label activity", "both the label and the group"),
        ("--group subject --drop subject", "both dropped and asked for"),
        ("--group nobody", "no column 'nobody'"),
        ("--group subject --normal rest", "--model novelty"),
    ],
)
def test_bad_options_name_their_cause(log, options, cause):
    assert cause in refusal(f"train log.csv --model lvq --out m.npz {options}")


@pytest.mark.parametrize("name", ["t", "index", "q"])
def test_a_counter_that_starts_again_is_no_channel(log, name):
    log.assign(**{name: np.arange(600) % 25}).to_csv("log.csv", index=False)
    assert f"--drop {name}" in refusal(f"{TRAIN} --label activity")


def test_a_window_does_not_jump_over_rows_that_were_left_out(log):
    log.assign(ax=log.ax.where(log.index != 50)).to_csv("log.csv", index=False)
    assert "would jump" in refusal(f"{TRAIN} --missing drop")


def test_the_reader_returns_groups_and_makes_no_feature_of_them(log):
    log.assign(subject=log.subject.map({7: "Ann", 8: "Bo", 9: "Cy"})).to_csv("n.csv", index=False)
    X, y, groups = ns.read_table("n.csv", group="subject")
    assert X.tolist() == log[CHANNELS].to_numpy().tolist()
    assert (y.tolist(), groups[[0, -1]].tolist()) == (log.activity.tolist(), ["Ann", "Cy"])
    log.drop(columns="subject").to_csv("test.csv", index=False)
    assert ns.read_table("test.csv", like="n.csv", group="subject")[2] is None
    with pytest.raises(ValueError, match="--group subject"):
        ns.read_table("n.csv")


def test_two_spellings_of_one_group_are_refused(log):
    log.assign(subject=log.subject.map({7: "Ann", 8: "Bo", 9: "ann"})).to_csv("n.csv", index=False)
    with pytest.raises(ValueError, match=r"the groups .* differ only in case"):
        ns.read_table("n.csv", group="subject")


def test_a_delay_line_starts_again_in_each_group(log):
    echo = log.ax.groupby(log.subject).shift(1, fill_value=0)
    log[["subject", "ax"]].assign(echo=echo).to_csv("echo.csv", index=False)
    result = run("train echo.csv --model lms --taps 3 --group subject --out m.npz")
    assert weights(printed_model(result)) == weights(ns.load("m.npz"))
    assert answers("predict m.npz echo.csv").prediction.tolist() == pytest.approx(echo, abs=1e-3)


@pytest.mark.parametrize("options", ["", "--window 20"])
def test_a_detector_learns_from_the_normal_rows_alone(log, options):
    train = f"--model novelty --precision 8 --group subject {options}"
    result = run(f"train log.csv {train} --out m.npz")
    assert "took the label 'rest' for normal" in result.stdout
    assert weights(printed_model(result)) == weights(ns.load("m.npz"))
    rest = log[log.activity == "rest"]
    for rows in rest, rest.drop(columns="activity"):
        rows.to_csv("rest.csv", index=False)
        assert "with other labels" in run(f"train rest.csv {train} --test log.csv --out r").stdout
        assert weights(ns.load("r")) == weights(ns.load("m.npz"))
    if options:  # A page of single rows takes far longer, and is made by the same code.
        run(f"explore rest.csv {train} --test log.csv")
    found = answers("predict m.npz log.csv")
    is_walk = (log.activity[found.get("first_row", log.index)] == "walk").to_numpy()
    assert (found.prediction[is_walk] == -1).mean() > 0.9
    assert (found.prediction[~is_walk] == 1).mean() > 0.9


def test_a_detector_remembers_a_normal_label_that_is_not_the_commonest(log):
    run("train log.csv --model novelty --group subject --normal walk --out m.npz")
    assert "'walk' for normal" in run("train log.csv --from m.npz --out n.npz").stdout
    assert "225 rows with the normal label 'walk'" in run("predict n.npz log.csv").stderr
    assert "one of rest, walk" in refusal("train log.csv --from m.npz --normal run --out n.npz")
