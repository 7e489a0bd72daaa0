"""Studies with groups, stages and novelty detectors, and the recipes that they print."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import neurosim as ns
from neurosim.cli import main
from neurosim.study.candidates import Candidate
from neurosim.study.experiment import Rows
from neurosim.study.journal import Journal
from neurosim.study.runs import Run, Setup
from neurosim.study.staging import experiment_of

pytestmark = pytest.mark.filterwarnings("ignore::neurosim.PrecisionWarning")

LVQ = ns.LVQ(scale="minmax", epochs=2)
QUICK = {"seeds": 3, "n_jobs": 1}


def log(people=range(5), seed=0):
    """Return readings that shake more while a person runs, their labels and the people."""
    groups = np.repeat(people, 500)
    y = np.tile(np.repeat(["walk", "run"], [300, 200]), len(people))
    spread = np.where(y == "run", 1.8, 1.0) + 0.1 * groups
    return np.random.default_rng(seed).normal(0, spread[:, None], (len(y), 2)).round(2), y, groups


def faults():
    """Return normal rows, and a tenth that lie apart."""
    X, y = np.random.default_rng(0).normal(size=(600, 3)), np.arange(600) % 10 == 0
    return X + 6 * y[:, None], np.where(y, "fault", "ok")


def command(*words):
    done = CliRunner().invoke(main, [str(word) for word in words])
    assert done.exit_code == 0, done.output
    return done.output


def test_windows_share_no_reading_across_any_split():
    X, y, _ = log()
    experiment = experiment_of(LVQ, X, y, window=20, hop=3)
    starts = ns.Window(20, 3).fit(X).cut(X, y).starts
    for seed in range(5):
        train, held = experiment.rows_of(seed)
        assert np.abs(starts[train][:, None] - starts[held]).min() >= 20


def test_the_test_and_pretrain_rows_are_cut_by_one_stage():
    rows, test, first = log(), log([5, 6, 7], 1), log([8], 2)
    experiment = experiment_of(LVQ, *rows, window=20, test=test, pretrain=first)
    window = ns.Window(20).fit(first[0])
    assert np.array_equal(experiment.X, window.cut(*rows).X)
    assert np.array_equal(experiment.test[0], window.cut(*test).X)
    assert np.array_equal(experiment.pretrain[0], window.cut(*first).X)
    assert experiment.new_data == "new groups"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hop": 5}, "needs a window"),
        ({"window": 20, "taps": 4}, "not both"),
        ({"window": 250}, "longer than the recording"),
        ({"test": log([4, 5])}, "group 4 is among both"),
        ({"chunk_size": 50}, "cannot keep groups apart"),
        ({"normal": "walk"}, "for a novelty detector"),
    ],
)
def test_options_that_cannot_hold_are_refused(options, message):
    X, y, groups = log()
    with pytest.raises(ValueError, match=message):
        ns.sweep(LVQ, X, y, groups=groups, precisions=[8], **options)


def test_a_search_without_groups_to_spare_says_so():
    X, y, groups = log(range(2))
    with pytest.raises(ValueError, match="groups are too few"):
        ns.minimize_bits(LVQ, X, y, groups=2 * groups + (y == "run"), window=20, **QUICK)


def test_the_journal_tells_groups_and_stages_apart(tmp_path):
    X, y, groups = log()
    variants = [{}, {"groups": groups}, {"groups": groups % 3}, {"window": 20}]
    variants += [{"window": 20, "hop": 5}, {"window": 20, "groups": groups}]
    names = [Journal(tmp_path, experiment_of(LVQ, X, y, **each)).study for each in variants * 2]
    assert len(set(names)) == len(variants)


def test_more_seeds_do_not_hide_how_much_groups_differ():
    losses = {"0": 0.0, "1": 0.0, "2": 0.0, "3": 0.02}
    pairs = list(enumerate([*losses] * 40))
    runs = [Run(n, 1 - losses[name], group_scores={name: 1 - losses[name]}) for n, name in pairs]
    twins = [Run(n, 1.0, group_scores={name: 1.0}) for n, name in pairs]
    candidate = Candidate(Setup(8), runs, twins, 0.01, 1, False)
    expected = stats.ttest_1samp([*losses.values()], 0).confidence_interval()
    assert (candidate.loss.low, candidate.loss.high) == pytest.approx(tuple(expected))
    assert candidate.verdict == "open"


def test_the_text_and_the_report_say_what_the_score_is_for(tmp_path):
    X, y, groups = log()
    model = ns.LVQ(scale="minmax", epochs=2, precision=8)
    for options, phrase in [
        ({}, "on new rows from the same source"),
        ({"window": 20}, "stretches of the same recordings"),
        ({"window": 20, "groups": groups}, "to expect on new groups"),
    ]:
        result = ns.compare(model, X, y, **options, **QUICK)
        result.report(tmp_path / "report.html")
        assert phrase in str(result)
        assert phrase in (tmp_path / "report.html").read_text()
        assert ("name the column" in str(result)) == ("stretches" in phrase)


@pytest.mark.parametrize("learner", ["lvq", "novelty"])
@pytest.mark.parametrize("more", [[], ["--pretrain", "first.csv", "--test", "test.csv"]])
def test_the_printed_commands_and_python_repeat_the_run(learner, more, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, people in ("log", range(5)), ("first", [5]), ("test", [6, 7, 8]):
        X, y, groups = log(people)
        table = pd.DataFrame({"who": groups, "a": X[:, 0], "b": X[:, 1], "doing": y})
        table.to_csv(f"{name}.csv", index=False)
    reading = "log.csv --group who --window 20 --precision 12 --seeds 3 --tolerance 0.5 --jobs 1"
    text = command("compare", *reading.split(), "--model", learner, *more)
    answer, study = text.split("In Python:")
    names = {}
    exec("\n".join(map(str.strip, study.splitlines())), names)
    scores = re.search(r"gives .* accuracy, .*? runs", answer)[0]
    assert scores in str(names["result"])

    for line in re.findall(r"neurosim (train .*)", answer):
        command(*shlex.split(line))
    program = answer.split("In a program:\n")[1].split("\n\n")[0]
    exec("\n".join(map(str.strip, program.splitlines())), names)
    saved, model = ns.load("model.npz"), names["model"]
    assert saved.stage_.length == model.stage_.length == 20
    assert np.array_equal(saved.prototypes_, model.prototypes_)


def test_taps_give_the_study_of_a_delay_line():
    signal = np.random.default_rng(0).normal(0, 0.2, 1000)
    echo = np.convolve(signal, [0.5, -0.3])[:1000]
    result = ns.compare(ns.LMS(precision=12), signal, echo, taps=4, **QUICK)
    assert result.twin.coef_ == pytest.approx([0.5, -0.3, 0, 0], abs=0.02)
    assert "later stretches" in str(result)
    assert "taps=4" in result.origin.call


@pytest.mark.parametrize("rows", Rows)
def test_a_detector_learns_normal_rows_and_is_scored_on_both_kinds(rows):
    split = experiment_of(ns.Novelty(), *faults()).on(rows).split(0)
    assert set(split.y_train) == {"ok"}
    assert set(split.y_test) == {"ok", "fault"}


def test_a_group_of_faults_alone_is_held_out_beside_a_normal_one():
    X, y = faults()
    experiment = experiment_of(ns.Novelty(), X, y, np.where(y == "ok", np.arange(600) // 200, 9))
    assert all(set(experiment.split(seed).y_test) == {"ok", "fault"} for seed in range(5))


class Asleep(ns.Novelty):
    """A detector that raises no alarm in fixed point."""

    def predict(self, X):
        return super().predict(X) if self.precision is None else np.ones(len(X), int)


@pytest.mark.parametrize("labels", [None, "all normal", "both"])
@pytest.mark.parametrize("chunk_size", [None, 200])
def test_a_useless_detector_does_not_pass(labels, chunk_size):
    X, y = faults()
    if labels != "both":
        X, y = X[y == "ok"], labels and y[y == "ok"]
    options = {"precisions": [8], "chunk_size": chunk_size, "tune": False}
    table = ns.sweep(Asleep(prototypes=4), X, y, **options, **QUICK).table
    assert (table["score"] == 0.5).all()
    assert (table["float_score"] > 0.65).all()


@pytest.mark.parametrize("has_labels", [False, True])
def test_the_cheapest_detector_still_catches_faults(has_labels):
    X, y = faults()
    model, rows = ns.Novelty(prototypes=2), (X, y) if has_labels else (X[y == "ok"],)
    options = {"tolerance": 0.03, "rounding": "nearest_even", "tune": False} | QUICK
    result = ns.minimize_bits(model, *rows, **options)
    answers = model.set_params(**result.parameters, random_state=0).fit(X[y == "ok"]).predict(X)
    assert np.mean(answers[y == "fault"] == -1) > 0.95
    assert np.mean(answers[y == "ok"] == -1) < 0.05
