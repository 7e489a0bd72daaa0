"""No output costs a user's file, and no fault of the journal costs a run."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from support import command, split

import neurosim as ns
from neurosim.hardware.vectors import golden
from neurosim.study import journal
from neurosim.study.experiment import Experiment

X, _, Y, _ = split("iris")
LVQ = ns.LVQ(scale="minmax", precision=12, epochs=1, random_state=0)
STUDY = "data.csv --model lvq -p epochs=1 --jobs 1 --out out"
SWEEP = f"sweep {STUDY} --bits 12 --seeds 1"
COMPARE = f"compare {STUDY} --precision 4"
MINIMIZE = f"minimize {STUDY} --seeds 1 --tolerance 0.3 --rounding floor"
VECTORS = "vectors m.npz data.csv --out out"
OUTPUTS = [
    (SWEEP, "results.csv"),
    (f"{SWEEP} --vary faults.flipped=0,0.1", "report.html"),
    (COMPARE, "signals.csv"),
    (MINIMIZE, "results.csv"),
    ("train data.csv --model lvq --out out/m.npz", "m.npz"),
    ("export m.npz --out out", "model.h"),
    *((VECTORS, name) for name in ("manifest.json", "given_input.mem", "expected_weight.mem")),
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(X, columns=list("abcd")).assign(label=Y).to_csv("data.csv", index=False)
    ns.save(LVQ.fit(X, Y), "m.npz")
    Path("out").mkdir()


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def run(line):
    result = command(*line.split())
    assert result.exit_code == 0, result.output
    return result


@pytest.mark.parametrize(("line", "name"), OUTPUTS)
def test_only_an_earlier_output_is_replaced_without_force(line, name, monkeypatch):
    Path("out", name).write_text("mine")
    before = files()
    with monkeypatch.context() as patch:  # The work is not begun.
        patch.setattr(ns.LVQ, "fit", None)
        patch.delattr(golden, "Progress")
        assert "--force" in command(*line.split()).stderr
    assert files() == before
    run(f"{line} --force")
    assert Path("out", name).read_bytes() != b"mine"
    run(line)
    shutil.rmtree("out")
    Path("out").mkdir()
    Path("out", name).touch()
    run(line)


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize(("line", "name"), OUTPUTS)
def test_an_input_is_not_replaced_even_by_force(line, name, link):
    inputs = [word for word in line.split() if word in ("data.csv", "m.npz")]
    if "--model" in line:
        inputs.append(shutil.copy("data.csv", "test.csv"))
        line += " --test test.csv"
    for source in inputs:
        link(Path(source).resolve(), Path("out", name))
        before = files()
        for spelling in "out", "absent/../out":
            words = line.replace("--out out", f"--out {spelling}").split()
            assert "is an input" in command(*words, "--force").stderr
        assert files() == before
        Path("out", name).unlink()


@pytest.mark.filterwarnings("ignore::neurosim.PrecisionWarning")
def test_functions_take_force():
    sweep = ns.sweep(LVQ, X, Y, precisions=[12], seeds=1, n_jobs=1)
    comparison = ns.compare(LVQ, X, Y, n_jobs=1)
    writers = [
        *(sweep.to_csv, sweep.report, comparison.to_csv),
        lambda path, **options: ns.save(LVQ, path, **options),
        lambda path, **options: ns.plot.animate(LVQ, X, Y, path, chunk_size=60, **options),
        comparison.report,
    ]
    for write in writers:  # Each meets the data, or the output of another kind.
        before = files()
        with pytest.raises(ValueError, match="force=True"):
            write("data.csv")
        assert files() == before
        write("data.csv", force=True)
        write("data.csv")


def test_predictions_replace_only_predictions():
    assert "--force" in command("predict", "m.npz", "iris", "--out", "data.csv").stderr
    for _ in range(2):
        run("predict m.npz iris --out answers.csv")


def test_new_vectors_leave_none_of_the_old_and_all_of_the_users():
    ns.export_vectors(LVQ, X[:3], Y[:3], "out")
    mine = [Path("out/expected_mine.mem"), Path("out/expected_update.mem")]
    for path in mine:
        path.write_text("0\n")
    written = ns.export_vectors(LVQ, X[:3], Y[:3], "out", signals="winner")
    assert set(Path("out").iterdir()) == {*written, *mine}


@pytest.mark.skipif(sys.platform == "win32", reason="there is no /dev/stdout")
def test_standard_output_is_added_to():
    code = "from neurosim.files import *; print(1); write_text('/dev/stdout', '2', EXPLORER)"
    call = [sys.executable, "-c", f"{code}; print(3)"]
    assert subprocess.check_output(call) == b"1\n23\n"
    with open("log", "wb", buffering=0) as log:
        log.write(b"0\n")
        subprocess.run(call, stdout=log, check=True)
    assert Path("log").read_text() == "0\n1\n23\n"


def study():
    return ns.sweep(
        LVQ, X, Y, precisions=["s10/8", "s11/9", "s12/10"], seeds=1, n_jobs=1, folder="out"
    ).table


@pytest.mark.parametrize("line", [COMPARE, MINIMIZE])
def test_runs_are_from_an_earlier_start_only_if_there_was_one(line):
    assert "earlier start" not in run(line).stderr
    assert "earlier start" in run(line).stderr


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kept", [0, 100, 4096])
def test_a_damaged_journal_is_replaced_and_the_next_study_resumes(kept):
    run(SWEEP)
    whole = (path := Path("out", journal.FILE_NAME)).read_bytes()
    path.write_bytes(whole[:kept] + b"damage" * (len(whole) // 6))
    assert "earlier start" not in run(SWEEP).stderr
    assert "earlier start" in run(SWEEP).stderr


def test_runs_that_end_under_a_lock_are_written_when_it_goes(monkeypatch):
    trial, trained = Experiment.trial, []
    with closing(sqlite3.connect(Path("out", journal.FILE_NAME))) as other:
        other.execute("BEGIN EXCLUSIVE")

        def unlocking(self, seed, precision, **settings):
            trained.append(precision)
            if precision == "s12/10":
                other.rollback()
            return trial(self, seed, precision, **settings)

        monkeypatch.setattr(Experiment, "trial", unlocking)
        with pytest.warns(RuntimeWarning, match="locked") as said:
            table = study()
        assert len(said) == 1
        trained.clear()
        assert_frame_equal(study(), table)
        assert not trained
        other.executescript("UPDATE runs SET result = '{'")
        assert_frame_equal(study(), table)


def test_a_full_disk_does_not_end_a_study(monkeypatch):
    connect = sqlite3.connect

    def full(*arguments, **options):
        database = connect(*arguments, **options)
        database.execute("PRAGMA max_page_count = 1")
        return database

    monkeypatch.setattr(sqlite3, "connect", full)
    with pytest.warns(RuntimeWarning, match="disk is full") as said:
        assert study()["score"].notna().sum() == 3
    assert len(said) == 1
