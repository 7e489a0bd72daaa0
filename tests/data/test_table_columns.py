"""Which column is the label, which are features, and which rows get answers."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn import datasets
from test_tables import lines, refusal, write  # noqa: F401

from neurosim.cli import main
from neurosim.data import columns
from neurosim.data.tables import load_table, load_test_table, load_unlabelled, read_table

# ruff: noqa: F811
N = 60
ROW = np.arange(N)
NOISE = np.random.default_rng(0).normal(size=(200, 2))
JITTER = np.random.default_rng(1).integers(-3, 4, N)
UNEVEN = np.random.default_rng(2).exponential(size=200).cumsum()


def recording(name, clock):
    rows = lines(lambda i: f"{clock[i]},{NOISE[i, 0]},{2 * i // len(clock)}", len(clock))
    return f"{name},ax,kind\n" * bool(name) + rows


CLOCKS = {
    "milliseconds": 5000 + 16 * ROW,
    "seconds": ROW * 0.016,
    "jitter": 5000 + 16 * ROW + JITTER,
    "falling": 9000.5 - 16 * ROW,
    "pause": 16 * ROW + 90_000 * (ROW >= 30),
    "wraps": (65_000 + 16 * ROW) % 65_536,
    "coarse": ROW // 5,
    "shuffled": np.random.default_rng(3).permutation(ROW * 0.25),
    "unix": 1.7e9 + UNEVEN[:8],
    "unix milliseconds": (1.7e12 + 1000 * UNEVEN[:N]).astype(int),
    "events": UNEVEN,
}


@pytest.mark.parametrize("name", [None, "a"])
@pytest.mark.parametrize("kind", CLOCKS)
def test_clocks_are_refused_under_any_name(write, kind, name):
    path = write(recording(name, CLOCKS[kind]))
    assert "not a measurement: give --drop" in refusal(read_table, path)
    assert read_table(path, drop=0)[0].shape[1] == 1
    assert read_table(path, keep=0)[0][:, 0].tolist() == CLOCKS[kind].tolist()


@pytest.mark.parametrize(
    "name", ["t", "TS", "Time (s)", "timeMs", "sample", "frame", "tick", "Sample in Buffer"]
)
def test_a_name_gives_away_a_short_clock(write, name):
    assert "a clock" in refusal(read_table, write(recording(name, UNEVEN[:6])))


@pytest.mark.parametrize("name", [None, "length", "sample mass"])
@pytest.mark.parametrize("rows", [6, 20, 60])
def test_a_sorted_measurement_is_read(write, name, rows):
    values = np.sort(NOISE[:rows, 1])
    assert read_table(write(recording(name, values)))[0][:, 0].tolist() == values.tolist()


@pytest.mark.parametrize("form", ["2024-03-0{}", "2024-03-01T10:00:0{}Z", "10:0{}", "0{}.03.2024"])
def test_dates_are_not_the_label(write, form):
    path = write(recording("when", [form.format(1 + i // 10) for i in range(20)]))
    assert "--drop when" in refusal(read_table, path)


def test_an_id_that_repeats_is_refused(write):
    assert "an id" in refusal(read_table, write(recording("subject_id", ROW // 20)))


@pytest.mark.parametrize("name", ["iris", "wine", "digits", "breast_cancer"])
@pytest.mark.parametrize("header", [True, False])
def test_known_sets_are_read_whole(write, name, header):
    data = getattr(datasets, f"load_{name}")(as_frame=True)
    X, y = read_table(write(data.frame.to_csv(index=False, header=header)))
    assert np.array_equal(X, data.data)
    assert np.array_equal(y, data.target)


def people(header):
    return f"{header}\n" + lines(lambda i: f"{'MF'[i % 2]},{i % 7}.5,{i % 5}.5,{i // 20}")


@pytest.mark.parametrize("name", ["class", "CLASS", "Label", "class_id", "Target Class", "Y"])
def test_a_name_wins_over_text(write, name):
    path = write(people(f"sex,w,h,{name}"))
    assert "--drop sex" in refusal(read_table, path)
    assert load_table(path, drop="sex").label_name == name


def test_a_name_wins_over_the_last_place(write):
    assert load_table(write("Label,w,n\n0,1.5,3\n1,2.5,4\n0,2.5,3\n")).label_name == "Label"


@pytest.mark.parametrize(
    ("content", "candidates"),
    [
        (people("sex,w,h,sick"), "column 'sex', column 'sick'"),
        (people("category,w,h,label"), "column 'category', column 'label'"),
        (lines(lambda i: f"{i % 3},{i % 7}.5,{i * 5 % 17}"), "column 0, column 2"),
    ],
    ids=["text and last", "two names", "first and last"],
)
def test_a_doubt_lists_the_candidates(write, content, candidates):
    assert f"the label may be any of {candidates}" in refusal(read_table, write(content))


@pytest.mark.parametrize("mark", ["#N/A", "nan", "NaN", "#DIV/0!", "<NA>", "NULL"])
def test_marks_among_text_labels_are_missing(write, mark):
    path = write(f"w,class\n1,None\n2,NA\n5,{mark}\n3,NA\n")
    assert "--missing drop" in refusal(read_table, path)
    assert read_table(path, missing="drop")[1].tolist() == ["None", "NA", "NA"]
    kept = load_table(path, keep="class")
    assert kept.y[2] == load_test_table(path, kept).y[2] == mark


@pytest.mark.parametrize(
    "twin", ["Worn out", "worn out.", "worn  out", "worn\u00a0out", "worn out\u200b"]
)
def test_two_spellings_of_a_class(write, twin):
    clean = "w,class\n1,worn out\n2,new\n"
    path = write(f"{clean}4,{twin}\n", "twin.csv")
    training = load_table(write(clean))
    for message in refusal(read_table, path), refusal(load_test_table, path, training):
        assert repr(twin) in message
        assert "'worn out'" in message
    assert read_table(path, keep="class")[1][2] == twin
    assert load_test_table(path, training, keep="class").y[2] == twin


@pytest.mark.parametrize(
    "top",
    [
        "Instrument,ScopeX,v2\nw,h,{}",
        "Instrument,ScopeX,v2\nOperator,Kim,lab\nw,h,{}",
        "Instrument,ScopeX,v2\nw,h,{}\nmm,mm,-",
        "Rate,100,200\nGain,2,high\nw,h,{}",
        "w,h,{}\n(mm),(kg),(name)",
        "w,h,{}\nmm,kg,\nfloat,float,str",
    ],
)
@pytest.mark.parametrize("label", ["class", "kind"])
def test_the_header_among_titles_and_units(write, top, label):
    table = load_table(write(top.format(label) + "\n1,2,a\n3,4,b\n" * 4))
    assert (table.feature_names, table.label_name, len(table.X)) == (["w", "h"], label, 8)


def test_names_that_are_also_units(write):
    table = load_table(write("Instrument,ScopeX,v2\nm,s,kind\n" + "1,2,a\n3,4,b\n" * 4))
    assert table.feature_names == ["m", "s"]


@pytest.mark.parametrize("stray", ["-", "l"])
def test_a_stray_word_among_numbered_classes(write, stray):
    path = write("w,class\n" + "1.5,0\n2.5,1\n" * 8 + f"3.5,{stray}\n")
    assert f"numbers but for '{stray}' on line 18" in refusal(read_table, path)
    assert read_table(path, keep="class")[1][-1] == stray


def test_a_header_of_irregular_numbers_is_doubted(write):
    path = write("402,415,450,0\n" + lines(lambda i: f"0.{i % 7},0.{i % 5},0.{i % 3},{i % 2}"))
    assert "--header" in refusal(read_table, path)
    assert len(read_table(path, header=True)[0]) == 40


def test_names_in_another_case_are_matched_without_a_search_each(write, monkeypatch):
    names, row = [f"c{i}" for i in range(300)], "1.5," * 300
    text = f"{','.join(names)},class\n{row}a\n{row}b\n"
    training, looks = load_table(write(text)), []
    name = columns.Column.name.fget
    monkeypatch.setattr(columns.Column, "name", property(lambda c: looks.append(c) or name(c)))
    test = load_test_table(write(text.upper().replace("A\n", "a\n").replace("B", "b")), training)
    assert test.feature_names == [each.upper() for each in names]
    assert len(looks) < 10 * 300


def test_a_match_by_position_heeds_the_header(write):
    training = load_table(write("1.5,2,0\n3,4,1\n"))
    assert "an id" in refusal(load_unlabelled, write(",a,b\n0,1.5,2\n1,3,4\n"), training)
    assert "stands where" in refusal(load_test_table, write("class,a,b\n0,2,1\n1,3,0\n"), training)


def test_predict_answers_each_row_of_the_file(write, tmp_path):
    model, out = str(tmp_path / "m.npz"), tmp_path / "out.csv"
    training = write("a,b,class\n" + "0,0,3\n9,9,7\n" * 4)
    run = CliRunner().invoke
    assert run(main, ["train", str(training), "--model", "lvq", "--out", model]).exit_code == 0
    rows = write('a,b,note\n,,\n0,0,"two\nlines"\n0,,x\n\n9,9,x\n,,\n', "new.csv")
    result = run(main, ["predict", model, str(rows), "--missing", "drop"])
    assert result.stdout.split() == ["prediction", '""', "3", '""', '""', "7", '""']
    run(main, ["predict", model, str(rows), "--missing", "drop", "--out", str(out)])
    assert pd.read_csv(out).prediction.fillna(0).tolist() == [0, 3, 0, 0, 7, 0]
