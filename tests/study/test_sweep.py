import html
import os
import re
import signal
import sys
import threading
import time

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from pandas.testing import assert_frame_equal
from sklearn.datasets import load_digits, load_iris
from sklearn.metrics import adjusted_rand_score, f1_score
from support import python, quiet, split

import neurosim as ns
from neurosim.study.experiment import Experiment

X, Y = load_iris(return_X_y=True)
LVQ = ns.LVQ(scale="minmax")


@pytest.mark.filterwarnings("ignore::neurosim.PrecisionWarning")
def test_a_row_equals_the_same_steps_by_hand():
    rows, test_rows, labels, truth = split("digits", seed=3)
    [row] = ns.sweep(
        LVQ, *load_digits(return_X_y=True), precisions=[7], seeds=[3], tune=False
    ).table.itertuples()
    twin, model, start = (
        ns.LVQ(scale="minmax", random_state=3, **more).fit(rows, labels)
        for more in ({}, {"precision": row.formats}, {"epochs": 0})
    )
    rounded = twin.with_precision(row.rounded_formats)
    scores = [m.score(test_rows, truth) for m in (model, twin, rounded, start)]
    assert [row.score, row.float_score, row.rounded_score, row.untrained_score] == scores
    assert row.agreement == np.mean(model.predict(test_rows) == twin.predict(test_rows))
    assert (row.precision, row.underflows) == (7, model.signals_.underflows.sum())
    assert not hasattr(LVQ, "network_")


def test_learning_needs_more_bits_than_inference_unless_it_is_stochastic():
    modes = ["nearest_even", "stochastic"]
    result = ns.sweep(
        LVQ, *load_digits(return_X_y=True), precisions=range(2, 11), rounding=modes, tune=False
    )
    learning, inference = result.needs("learning"), result.needs("inference")
    assert inference[modes[0]].bits + 1 < learning[modes[0]].bits >= learning[modes[1]].bits


def test_a_refused_precision_is_a_row_and_the_rest_go_on():
    precisions = [{"rate": "u2/0"}, "Q3.12", 8, None, "float16"]
    result = ns.sweep(LVQ, X, Y, precisions=precisions, seeds=1)
    assert result.table["precision"].tolist() == precisions
    assert (
        result.table["error"].notna().tolist()
        == result.table["score"].isna().tolist()
        == [1, 1, 0, 0, 0]
    )
    assert "2 of 5 runs failed" in str(result)
    assert result.plot().lines


def test_the_table_sets_each_score_against_float64_on_its_own_seeds():
    result = ns.sweep(LVQ, *load_digits(return_X_y=True), precisions=[3], tune=False)
    need = result.needs("inference")["nearest_even"]
    assert need.loss.seeds > len(result.table)
    cells = rf"{need.score:.1%} \({-100 * need.loss.mean:.1f}\) +yes \({need.loss.seeds} runs\)"
    assert re.search(cells, str(result))


def test_signals_and_pins_make_up_the_precision():
    table = ns.sweep(LVQ, X, Y, precisions=[6], signals="product", pin={"input": 9}, seeds=1).table
    assert table["precision"][0] == {"product": 6, "input": 9}


@pytest.mark.parametrize("learner", ns.LEARNERS.values())
def test_every_learner_sweeps_alike_on_any_threads(learner):
    model = getattr(ns, learner)(scale="minmax")
    serial, parallel = (
        ns.sweep(model, X, Y, precisions=[4, 14], seeds=2, n_jobs=n, tune=False).table
        for n in (1, 3)
    )
    assert_frame_equal(serial, parallel)
    assert serial[["score", "rounded_score", "agreement"]].notna().all(axis=None)


def test_scores_of_clusterers_and_scorers():
    rows, test_rows, labels, truth = split("iris")
    twin, model = (ns.FuzzyART(precision=p).fit(rows).predict(test_rows) for p in (None, 3))
    common = dict(precisions=[3], seeds=1)
    [with_labels] = ns.sweep(ns.FuzzyART(), X, Y, **common).table["score"]
    [without] = ns.sweep(ns.FuzzyART(), rows, test=(test_rows, None), **common).table["score"]
    assert (with_labels, without) == (
        adjusted_rand_score(truth, model),
        adjusted_rand_score(twin, model),
    )
    [f1] = ns.sweep(LVQ, X, Y, scoring="f1_macro", **common).table["float_score"]
    answers = ns.LVQ(scale="minmax", random_state=0).fit(rows, labels).predict(test_rows)
    assert f1 == f1_score(truth, answers, average="macro")


@pytest.mark.parametrize(("name", "harsh"), [("faults__flipped", 0.4), ("device__noise", 50)])
def test_a_fault_or_a_device_varies_as_bits_do(name, harsh, tmp_path):
    model = ns.Perceptron(scale="minmax", precision=10, epochs=20, device=ns.Device(limits=2))
    result = ns.sweep(model, *load_digits(return_X_y=True), vary={name: [0, harsh]}, seeds=2)
    sound, faulty = result.table.groupby(name)["score"].mean()
    assert faulty < 0.6 < 0.9 < sound
    result.report(tmp_path / "report.html")
    assert name in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    "model", [ns.TRACED(), ns.Perceptron(random_state=0), ns.FuzzyARTMAP()], ids=repr
)
def test_a_stream_is_scored_before_each_chunk_is_learned(model):
    rows, labels = ns.make_stream("new", chunks=10, random_state=0)
    chunks = ns.test_then_train(model, rows, labels)
    [swept] = ns.sweep(
        model, rows, labels, precisions=[16], seeds=1, chunk_size=50
    ).table.itertuples()
    expected = []
    for start in range(0, 450, 50):
        model.partial_fit(rows[start : start + 50], labels[start : start + 50], [0, 1, 2])
        expected.append(
            model.score(rows[start + 50 : start + 100], labels[start + 50 : start + 100])
        )
    assert chunks["score"].tolist() == expected
    assert swept.float_score == pytest.approx(np.mean(expected))
    assert swept.rounded_score == pytest.approx(swept.float_score, abs=0.02)


def test_the_report_stands_alone_and_keeps_text_as_text(tmp_path):
    result = ns.sweep(LVQ, X, Y, precisions=[12, "=1+<script>"], seeds=1)
    result.report(tmp_path / "report.html")
    result.to_csv(tmp_path / "results.csv")
    page = (tmp_path / "report.html").read_text()
    assert "<script>" not in page
    assert {source[:5] for source in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:"}
    assert "ap_ufixed<12,0,AP_RND_CONV,AP_SAT>" in html.unescape(page)
    assert pd.read_csv(tmp_path / "results.csv")["precision"].tolist() == ["12", "'=1+<script>"]


def test_an_interrupted_study_resumes_and_another_does_not(tmp_path, monkeypatch):
    trained, trial = [], Experiment.trial
    precisions = [f"s{bits}/{bits - 2}" for bits in range(6, 12)]

    def counted(self, seed, precision):
        if len(trained) == stop_at:
            raise KeyboardInterrupt
        trained.extend(filter(None, [precision]))
        return trial(self, seed, precision)

    def run(model=LVQ, rows=X):
        options = dict(precisions=precisions, seeds=1, n_jobs=1, folder=tmp_path)
        return ns.sweep(model, rows, Y, **options).table

    expected = ns.sweep(LVQ, X, Y, precisions=precisions, seeds=1).table
    monkeypatch.setattr(Experiment, "trial", counted)
    stop_at = 4
    with pytest.raises(KeyboardInterrupt):
        run()
    stop_at = None
    assert_frame_equal(run(), expected)
    assert trained == precisions
    run(rows=X + 1e-9)
    run(model=ns.LVQ(scale="minmax", epochs=3))
    assert len(trained) == 18


def test_a_cluster_gives_the_serial_table_though_a_worker_is_killed():
    options = dict(precisions=range(4, 14), seeds=8, tune=False)
    with quiet():
        serial = ns.sweep(LVQ, X, Y, n_jobs=1, **options).table
    local = dict(host="127.0.0.1", dashboard_address=None, scheduler_port=0, silence_logs=50)
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        killed = []

        def kill_one_at_work():
            while not (busy := [w for w in cluster.scheduler.workers.values() if w.processing]) or (
                cluster.scheduler.n_tasks < 8
            ):
                time.sleep(0.005)
            os.kill(busy[0].pid, signal.SIGKILL)
            killed.append(busy[0])

        threading.Thread(target=kill_one_at_work, daemon=True).start()
        table = ns.sweep(LVQ, X, Y, scheduler=cluster.scheduler_address, **options).table
    assert killed
    assert_frame_equal(table, serial)


@pytest.mark.skipif(sys.platform != "linux", reason="studies fork on Linux alone")
def test_forks_give_the_table_of_one_process_and_pass_errors_on():
    script = """if 1:
        import multiprocessing, os, neurosim as ns
        from sklearn.datasets import load_iris
        forks = []
        os.register_at_fork(before=lambda: forks.append(1))
        rows, options = load_iris(return_X_y=True), dict(precisions=range(3, 9), seeds=4)
        one, three = (ns.sweep(ns.LVQ(), *rows, n_jobs=n, **options).table for n in (1, 3))
        print(one.equals(three), len(forks))
        try:
            ns.sweep(ns.LVQ(), *rows, vary={"epochs": [1] * 20 + [-1]}, seeds=1, n_jobs=2)
        except ValueError as error:
            print(str(error)[:11])
        for fork in multiprocessing.active_children():
            fork.join(10)
        print(multiprocessing.active_children())
    """
    assert python(script) == "True 2\nepochs must\n[]\n"


@pytest.mark.skipif(sys.platform != "linux", reason="studies fork on Linux alone")
def test_a_thread_that_python_does_not_know_rules_out_forks():
    script = """if 1:
        import ctypes, os, neurosim as ns
        from sklearn.datasets import load_iris
        libc, forks = ctypes.CDLL(None), []
        libc.pthread_create(ctypes.byref(ctypes.c_ulong()), None, libc.pause, None)
        os.register_at_fork(before=lambda: forks.append(1))
        ns.sweep(ns.LVQ(), *load_iris(return_X_y=True), precisions=[12], seeds=4, n_jobs=2)
        print(len(forks))
    """
    assert python(script) == "0\n"


@pytest.mark.parametrize("column", ["score", "rounded_score"])
def test_a_score_that_is_no_number_is_given_as_the_cause(column):
    def scorer(model, rows, truth):
        is_rounded = model.precision is not None and not model.signals_["lost_updates"].any()
        fails = model.precision is not None and is_rounded == (column == "rounded_score")
        return np.nan if fails else model.score(rows, truth)

    result = ns.sweep(LVQ, X, Y, precisions=["u6/6"], seeds=2, scoring=scorer)
    assert result.table[column].isna().all()
    assert result.table["error"].str.contains("is not a number").all()
    assert "its runs fail, because the scorer of the model's answers is not a number" in str(result)
