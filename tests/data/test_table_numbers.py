"""No number is changed or invented, and no advice loses readings."""

import gzip
import struct
import tracemalloc
import wave
import zipfile

import numpy as np
import openpyxl
import pytest
from click.testing import CliRunner
from scipy.io import savemat, wavfile
from test_tables import lines, refusal, write  # noqa: F401

from neurosim.cli import main
from neurosim.data.tables import load_table, load_test_table, load_unlabelled, read_table

# ruff: noqa: F811
X = np.random.default_rng(0).uniform(1, 9, (24, 2)).round(2)
Y = ["good"] * 8 + ["average"] * 8 + ["poor"] * 8
ROWS = [[*x, y] for x, y in zip(X.tolist(), Y, strict=True)]


def text(rows):
    return "a,b,grade\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


def summary(name, statistic=np.sum, rows=X):
    return [*statistic(rows, axis=0).round(2).tolist(), name]


SUMMED = {
    "total": [*ROWS, summary("Total")],
    "another language": [*ROWS, summary("Yhteensä")],
    "with means": [*ROWS, summary("Totaal"), summary("Gemiddelde", np.mean)],
    "no name": [*ROWS, summary("")],
    "on top": [summary("TOTAL:"), *ROWS],
    "several": [*ROWS, [], summary("Mean", np.mean), summary("Max", np.max), summary("SD", np.std)],
    "subtotals": [
        *ROWS[:8],
        summary("good Total", rows=X[:8]),
        *ROWS[8:],
        summary("other Total", rows=X[8:]),
        summary("Grand Total"),
    ],
}


@pytest.mark.parametrize("kind", SUMMED)
def test_summaries_are_left_out_and_reported(write, kind):
    table = load_table(write(text(SUMMED[kind])))
    assert (table.X.tolist(), table.y.tolist()) == (X.tolist(), Y)
    assert "of totals" in table.notes[0]
    assert table.present.tolist() == [row in ROWS for row in SUMMED[kind]]


def test_totals_named_in_a_column_of_numbers(write):
    rows = [[a, b, i % 2] for i, (a, b) in enumerate(X)]
    path = write(text([*rows, ["Total", X[:, 1].sum(), 12]]))
    assert read_table(path)[0].tolist() == X.tolist()


def test_totals_that_do_not_add_up_are_refused_by_their_line(write):
    assert "line 26" in refusal(read_table, write(text([*ROWS, [500, 600, "Total"]])))


@pytest.mark.parametrize(
    "last", [[90, 70, "rare"], [2, 8, "max"], [2, 8, "total"], [2, 8, "average"]]
)
def test_a_last_row_that_sums_nothing_up_is_data(write, last):
    assert len(read_table(write(text([*ROWS, last])))[0]) == 25


def test_a_semicolon_that_ends_each_line(write):
    rows = lines(lambda i: f"7,{Y[i]},{4 * 10**12 + 50 * i},{X[i, 0]},9.2,{X[i, 1]};", 24)
    assert read_table(write(rows), drop=[0, 2])[0].tolist() == [[a, 9.2, b] for a, b in X]


@pytest.mark.parametrize("stamp", ["14:02:11.{:03} -> ", "[2024-03-01 14:02:11.{:03}] "])
def test_the_stamps_of_a_serial_monitor(write, stamp):
    path = write(lines(lambda i: f"{stamp.format(i)}{484 - i * i},524", 3))
    assert read_table(path, labelled=False)[0].tolist() == [[484, 524], [483, 524], [480, 524]]


@pytest.mark.parametrize("start", ["ADC:", "14:02:11"])
def test_a_comma_that_may_part_two_readings(write, start):
    path = write(f"{start} 484,52\n{start} 480,7\n")
    assert "--separator ," in refusal(read_table, path, labelled=False)
    assert read_table(path, labelled=False, separator=",")[0].tolist() == [[484, 52], [480, 7]]


def test_a_terminal_s_colours_make_no_class(write):
    assert read_table(write("1.5,\x1b[32mok\x1b[0m\n2,bad\n3,ok\n"))[1].tolist() == [
        "ok",
        "bad",
        "ok",
    ]


@pytest.mark.parametrize("form", ["{} mV", "{}%", "b={}", "{} m/s2", "${}", "{}]"])
def test_numbers_in_the_same_wrapping_are_read(write, form):
    table = load_table(write(text([a, form.format(b), y] for a, b, y in ROWS)))
    assert (table.X.tolist(), table.y.tolist()) == (X.tolist(), Y)


def test_labels_keep_their_units(write):
    assert read_table(write("a,dose\n1.5,10mg\n2.5,20mg\n"))[1].tolist() == ["10mg", "20mg"]


@pytest.mark.parametrize(
    "rows",
    [
        [[a, f"{b} {'mV' if b > 5 else 'V'}", y] for a, b, y in ROWS],
        [[a, b if b > 6 else "<6", y] for a, b, y in ROWS],
        [[a, b, "" if i % 8 else y] for i, (a, b, y) in enumerate(ROWS)],
        [[a, "" if i % 8 else b, y] for i, (a, b, y) in enumerate(ROWS)],
    ],
    ids=["two units", "limits", "label once", "sparse feature"],
)
def test_no_advice_loses_readings(write, rows):
    message = refusal(read_table, write(text(rows)), label="grade")
    assert "--drop" not in message
    assert "--missing" not in message


def test_two_columns_of_one_name_are_not_cured_by_dropping_one(write):
    assert "--drop" not in refusal(read_table, write("a,a,c\n1,2,u\n3,4,v\n"))


@pytest.fixture
def sheet():
    sheet = openpyxl.Workbook().active
    for row in [["a", "b", "grade"], *ROWS]:
        sheet.append(row)
    return sheet


@pytest.fixture
def saved(sheet, tmp_path):
    def save(old=b"", new=b""):
        sheet.parent.save(tmp_path / "plain.xlsx")
        path = tmp_path / "a.xlsx"
        with zipfile.ZipFile(tmp_path / "plain.xlsx") as plain, zipfile.ZipFile(path, "w") as out:
            for name in plain.namelist():
                out.writestr(name, plain.read(name).replace(old, new))
        return path

    return save


def test_merged_hidden_and_formatted_cells(sheet, saved):
    for top in 2, 10, 18:
        sheet.merge_cells(f"C{top}:C{top + 7}")
    sheet.row_dimensions[5].hidden = True
    sheet["XFD100000"].number_format = "0.00"
    table = load_table(saved())
    assert (table.X.tolist(), table.y.tolist()) == (X.tolist(), Y)
    assert "read the hidden rows too, 1 in all (5)" in table.notes


def test_truth_values_are_one_and_zero_in_a_feature_and_names_in_a_label(sheet, saved):
    for row, (_, b, _) in enumerate(ROWS, 2):
        sheet.cell(row, 2, b > 5)
    assert read_table(saved())[0][:, 1].tolist() == (X[:, 1] > 5).tolist()
    assert set(read_table(saved(), "b", drop="grade")[1]) == {"True", "False"}


@pytest.mark.parametrize("value", [b"<v />", b"<v>0</v>"])
def test_formulas_without_saved_values(sheet, saved, value):
    for row in range(2, 26):
        sheet.cell(row, 2, f"=A{row}*2")
    path = saved(b"<v />", value)
    assert "line 2, column 'b', has no saved value" in refusal(read_table, path, missing="drop")
    assert read_table(path, drop="b")[0].tolist() == X[:, :1].tolist()
    assert read_table(saved(b"<v />", b"<v>7</v>"))[0][:, 1].tolist() == [7] * 24


def test_text_in_a_sheet_does_not_change_its_numbers(sheet, saved):
    sheet["A2"], sheet["A3"] = 1.234, "1,5"
    assert read_table(saved())[0][:2, 0].tolist() == [1.234, 1.5]


ARFF = """@RELATION parts
@attribute when date "yyyy-MM-dd HH:mm:ss"
@attribute n integer % A comment
@attribute 'a, b' REAL
@attribute class {new, 'it\\'s 5% worn'}
@data
"2024-03-01 10:00:00",0.77,1,new % Another
{0 "2024-03-01 10:00:01", 2 2.5, 3 'it\\'s 5% worn'}
{1 3}
"""


def test_arff_as_weka_reads_it(write):
    table = load_table(write(ARFF, "a.arff"), drop="when")
    assert table.X.tolist() == [[0.77, 1], [0, 2.5], [3, 0]]
    assert table.y.tolist() == ["new", "it's 5% worn", "new"]
    assert table.feature_names == ["n", "a, b"]


@pytest.mark.parametrize("row", ["?,1,2,old", "?,1,new", "{7 1}", "?,1,,new", "?,1,2,'new"])
def test_a_bad_row_of_arff_is_named(write, row):
    assert "line 10" in refusal(read_table, write(ARFF + row, "a.arff"), drop="when")


@pytest.mark.parametrize("save", [lambda path, arrays: np.savez(path, **arrays), savemat])
@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
@pytest.mark.parametrize("names", ["x y", "y x", "d u", "first second"])
def test_one_feature_and_a_target(tmp_path, save, shape, names):
    x, y = np.linspace(0, 1, 24), X[:, 0]
    arrays = {n: y if n in ("y", "d", "second") else x.reshape(shape) for n in names.split()}
    save(path := tmp_path / ("a.mat" if save is savemat else "a.npz"), arrays)
    read, target = read_table(path, real=True)
    assert (read.tolist(), target.tolist()) == (x[:, None].tolist(), y.tolist())


def test_gaps_and_infinities_in_a_matrix(tmp_path):
    matrix = np.c_[np.arange(24) % 2, X]
    matrix[3, 1] = np.nan
    np.save(path := tmp_path / "a.npy", matrix)
    assert "line 4, column 1" in refusal(read_table, path, 0)
    read, y = read_table(path, 0, missing="drop")
    assert np.array_equal(np.c_[y, read], np.delete(matrix, 3, axis=0))
    np.save(path, np.nan_to_num(matrix, nan=np.inf))
    assert "not a finite number" in refusal(read_table, path, 0)


def test_the_vector_of_labels_is_no_feature_for_a_saved_model(write, tmp_path):
    training = load_table(write("a,1.5,2\nb,3,4\n"))
    np.savez(path := tmp_path / "a.npz", X=X, y=np.arange(24) % 2, names=["a", "b"])
    assert load_unlabelled(path, training).X.tolist() == X.tolist()


def idx(array):
    header = struct.pack(f">2xBB{array.ndim}I", 8, array.ndim, *array.shape)
    return gzip.compress(header + array.astype("u1").tobytes(), 1)


@pytest.mark.parametrize("kind", ["u1", "f4", "f8", "one matrix", "idx"])
def test_images_load_within_twice_their_memory(write, tmp_path, kind):
    images = np.random.default_rng(0).integers(0, 256, (3000, 28, 28))
    rows, labels, path = images.reshape(3000, -1), np.arange(3000) % 10, tmp_path / "a.npz"
    if kind == "idx":
        path = write(idx(images), "a-images-idx3-ubyte.gz")
        write(idx(labels), "a-labels-idx1-ubyte.gz")
    elif kind == "one matrix":
        np.savez(path, np.c_[rows, labels].astype(float))
    else:
        np.savez(path, images=images.astype(kind), labels=labels)
    tracemalloc.start()
    read, y = read_table(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(read, rows)
    assert np.array_equal(y, labels)
    assert peak < 1.75 * read.nbytes


def test_idx_images_find_their_labels(write, tmp_path):
    labels = np.arange(20) % 2
    images = labels[:, None, None] * np.array([[200, 0], [0, 90]])
    train, test = (write(idx(images), f"{part}-images-idx3-ubyte.gz") for part in ("a", "b"))
    assert "a-labels-idx1-ubyte" in refusal(read_table, train)
    write(idx(labels), "a-labels-idx1-ubyte.gz")
    assert read_table(train, labelled=False)[0].shape == (20, 4)
    assert load_unlabelled(test, load_table(train)).X.shape == (20, 4)
    write(idx(labels[1:]), "b-labels-idx1-ubyte.gz")
    assert "19 labels" in refusal(load_test_table, test, load_table(train))
    write(gzip.decompress(idx(labels)), "b-labels-idx1-ubyte")
    arguments = ["train", train, "--test", test, "--model", "lvq", "--out", tmp_path / "m.npz"]
    assert "test rows is 1" in CliRunner().invoke(main, list(map(str, arguments))).output


@pytest.mark.parametrize("width", [2, 3, 4])
def test_a_wav_file_gives_its_own_codes(tmp_path, width):
    top = 2 ** (8 * width - 1)
    codes = [[-top, top - 1], [1, -1], [0, 77]]
    with wave.open(str(path := tmp_path / "a.wav"), "wb") as file:
        file.setparams((2, width, 8000, 0, "NONE", ""))
        for left, right in codes:
            file.writeframes(
                b"".join(c.to_bytes(width, "little", signed=True) for c in (left, right))
            )
    assert read_table(path, labelled=False)[0].tolist() == codes
    assert read_table(path, real=True)[1].tolist() == [top - 1, -1, 77]


def test_a_ramp_in_a_wav_file_is_no_clock(tmp_path):
    wavfile.write(path := tmp_path / "a.wav", 8000, ramp := np.linspace(-1, 1, 200, dtype="f4"))
    assert read_table(path, labelled=False)[0][:, 0].tolist() == ramp.tolist()
