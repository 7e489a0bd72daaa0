import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_wine

from neurosim.data import contents
from neurosim.data.tables import BUILT_IN, load_built_in, load_table, load_test_table, read_table

HEADER = "length,mass,kind\n"
ROWS = "1.5,1200.5,NA\n-2,30,EU\n.25,4,NA\n4,5,EU\n"
CLEAN = HEADER + ROWS
FEATURES = [[1.5, 1200.5], [-2, 30], [0.25, 4], [4, 5]]
LABELS = ["NA", "EU", "NA", "EU"]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def lines(row, count=40):
    return "".join(f"{row(i)}\n" for i in range(count))


def refusal(function, *arguments, **options):
    with pytest.raises(ValueError, match=r"\A[^\n]+\Z") as error:
        function(*arguments, **options)
    return str(error.value)


SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200", "1.200"),
    "thousands spaces": EUROPEAN.replace("1200", "1\u00a0200"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "doubled tabs": CLEAN.replace(",30", ",,30").replace(",5,", ",5,,").replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "spaces and decimal commas": EUROPEAN.replace(";", " "),
    "bars": CLEAN.replace(",", "|"),
    "padding": CLEAN.replace(",", " , ").replace("EU", '"EU" '),
    "title": "Survey, spring 2024\n\n" + CLEAN,
    "title as wide as the table": "Survey, spring, north\n\n" + CLEAN,
    "padded titles": "Survey,,\nRows,4,\n,,\n" + CLEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "group names": "size,size,other\n" + CLEAN,
    "units": HEADER + "cm,g,\n" + ROWS,
    "empty rows": CLEAN.replace("EU\n", "EU\n\n  \n,,\n"),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "empty first column": "".join("," + line for line in CLEAN.splitlines(keepends=True)),
    "savetxt": "# " + CLEAN.replace(",", " "),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_people_save_them_read_like_clean_ones(write, form):
    table = load_table(write(SAVED_AS[form]))
    assert table.X.tolist() == FEATURES
    assert table.X.flags.c_contiguous
    assert table.y.tolist() == LABELS
    assert (table.feature_names, table.label_name) == (["length", "mass"], "kind")


def test_says_what_it_read_and_decided(write):
    table = load_table(write("Survey\n" + CLEAN + "?,1,EU\n1,2,\n"), missing="drop")
    assert table.X.tolist() == FEATURES
    assert table.describe() == "data.csv: 4 rows, 2 features, label 'kind', 2 classes (EU, NA)"
    assert table.notes == (
        "skipped line 1 above the data ('Survey')",
        "took the only text column as the label",
        "dropped 2 rows with missing cells",
    )


def test_long_class_lists_are_cut_short(write):
    described = load_table(write(lines(lambda i: f"{i % 7}.5,{i % 12}"))).describe()
    assert described.endswith("label in column 1, 12 classes (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, ...)")


@pytest.mark.parametrize("label", [None, "kind", " KIND ", 2, "2", -1, "-1", np.int64(2)])
def test_label_by_name_or_index(write, label):
    X, y = read_table(write(CLEAN), label)
    assert (X.tolist(), y.tolist()) == (FEATURES, LABELS)


def test_only_text_column_is_the_label_wherever_it_stands(write):
    table = load_table(write("a,1,2\nb,3,4\n"))
    assert (table.X.tolist(), table.y.tolist()) == ([[1, 2], [3, 4]], ["a", "b"])
    assert table.feature_names is table.label_name is None


def test_name_wins_over_index_and_says_so(write):
    path = write("a,b,0\n1,2.5,7\n2,3.5,8\n")
    table = load_table(path, "0")
    assert table.y.tolist() == [7, 8]
    assert "took '0' as the name of column 2, not as an index" in table.notes
    assert load_table(path, 0).y.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (["1", "-1.0"], [1, -1]),
        (["1.0e+00", "0.0e+00"], [1, 0]),
        (["007", "7"], ["007", "7"]),
        (["1_0", "10"], ["1_0", "10"]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
        (["None", "NA"], ["None", "NA"]),
        (["e\u0301", "class 10"], ["é", "class 10"]),
        (["9007199254740993", "9007199254740992"], ["9007199254740993", "9007199254740992"]),
    ],
)
def test_labels_are_whole_numbers_or_stay_text(write, written, read):
    _, y = read_table(write(lines(lambda i: f"{i}.5,{written[i % 2]}", 4)), 1)
    assert y.tolist() == read * 2
    assert y.dtype == np.array(read).dtype


def test_without_a_label_all_columns_are_features(write):
    table = load_table(write("1.5,2\n3,4.5\n"), labelled=False)
    assert (table.X.tolist(), table.y) == ([[1.5, 2], [3, 4.5]], None)
    assert table.describe() == "data.csv: 2 rows, 2 features, no label"


REFUSED = [
    ("", {}, "empty"),
    (HEADER, {}, "no rows of numbers"),
    (b"PK\x03\x04\x00\x00", {}, "save it as CSV"),
    (CLEAN.encode("utf-16"), {}, "--encoding"),
    (CLEAN + "1,2\n", {}, "line 6 has 2 cells (1, 2) where other rows have 3"),
    ("1.5,2\n" + ROWS, {}, "line 1 has 2 cells"),
    ("length,mass\n" + ROWS, {}, "--no-header"),
    (CLEAN + '1,2,"EU\n3,4,NA\n', {}, "line 6 has an unclosed quote"),
    (CLEAN + "inf,2,EU\n", {}, "'inf' on line 6, column 'length', is not a finite number"),
    (CLEAN + "1e999,2,EU\n", {}, "'1e999' on line 6"),
    (CLEAN + "1_0,2,EU\n", {}, "'1_0' on line 6"),
    (CLEAN + "nan,2,EU\n", {}, "--missing drop (missing='drop')"),
    (HEADER + "low,high,EU\n" + ROWS, {}, "'low' on line 2"),
    ("low,high,1,EU\n" + lines(lambda i: "1,2,4,EU\n2,1,4,NA"), {}, "may be a row of data"),
    ("a,b,c\nx,1,u\ny,2,v\n", {}, "--drop a (drop=['a'])"),
    ("a,b,c\n,1,u\n,2,v\n", {}, "nothing is in column 'a'"),
    ("a,a,c\n1,2,u\n3,4,v\n", {}, "2 columns are named 'a'"),
    ("1,a\n2,a\n", {}, "one class only"),
    ("1,a\n2,a\n?,b\n", {"missing": "drop"}, "one class only"),
    ("1,?,a\n?,2,b\n", {"missing": "drop"}, "every row has missing cells"),
    ("1,0.5\n2,1.5\n", {}, "fractions, such as '0.5' on line 1"),
    (lines(lambda i: f"{i % 7}.5,{i}.5"), {"label": 1}, "does not look like classes"),
    (lines(lambda i: f"name{i},{i}.5,{i % 2}"), {}, "--label 2 (label=2)"),
    ("1\n2\n", {}, "no column is left"),
    ("1.5;2,5;a\n2;3;b\n", {}, "decimal marks are mixed"),
    (CLEAN, {"label": "sort"}, "no column 'sort': give a name (length, mass, kind)"),
    (CLEAN, {"label": 3}, "index from 0 to 2"),
    (CLEAN, {"label": 1.5}, "name or zero-based index"),
    (CLEAN, {"label": "kind", "drop": "kind"}, "both dropped and asked for"),
    (CLEAN, {"label": "kind", "labelled": False}, "not both"),
    (CLEAN, {"missing": "mean"}, "'error' or 'drop'"),
    (CLEAN, {"separator": ";;"}, "one character"),
    (CLEAN, {"decimal": ";"}, "decimal must be"),
    (CLEAN, {"encoding": "runes"}, "unknown encoding"),
]


@pytest.mark.parametrize(("content", "options", "cause"), REFUSED, ids=[c for *_, c in REFUSED])
def test_bad_input_gets_one_clear_line(write, content, options, cause):
    path = write(content)
    message = refusal(read_table, path, **options)
    assert message.startswith(f"{path}: ")
    assert cause in message.removeprefix(str(path))


def test_paths_that_are_not_files(tmp_path):
    assert "is a folder" in refusal(read_table, tmp_path)
    assert "cannot read the file" in refusal(read_table, tmp_path / "absent.csv")


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_LINES", "MAX_CELLS", "MAX_COLUMNS"])
def test_size_limits(write, monkeypatch, limit):
    monkeypatch.setattr(contents, limit, 2)
    assert "beyond the limit" in refusal(read_table, write(CLEAN))


def test_encoding_and_separator_can_be_given(write):
    path = write("1:2:é\n3:4:b\n".encode("cp1252"))
    X, y = read_table(path, encoding="cp1252", separator=":")
    assert (X.tolist(), y.tolist()) == ([[1, 2], [3, 4]], ["é", "b"])


@pytest.mark.parametrize(
    ("cell", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)]
)
def test_ambiguous_mark_needs_the_option(write, cell, point, comma):
    path = write(f"{cell};a\n5;b\n")
    assert f"'{cell}' on line 1" in refusal(read_table, path)
    assert read_table(path, decimal=".")[0][0, 0] == point
    assert read_table(path, decimal=",")[0][0, 0] == comma


@pytest.mark.parametrize("first", ["0,1,2", "400,450,class", "400,450,kind"])
def test_header_of_numbers_needs_the_option(write, first):
    path = write(f"{first}\n" + lines(lambda i: f"{i % 7}.5,7,{i % 2}"))
    assert "--header (header=True) or --no-header" in refusal(read_table, path)
    assert load_table(path, header=True).feature_names == first.split(",")[:2]
    assert len(load_table(path, header=False, keep=-1).X) == 41


def test_na_among_numbered_classes_is_missing_unless_kept(write):
    path = write("1.5,1\n2.5,2\n3.5,NA\n")
    assert "--missing drop" in refusal(read_table, path)
    assert read_table(path, keep=1)[1].tolist() == ["1", "2", "NA"]


def test_measurement_in_last_place_is_refused_for_the_label_in_first(write):
    data = load_wine()
    path = write(lines(lambda i: ",".join(map(str, [data.target[i], *data.data[i]])), 178))
    assert "--label 0 (label=0)" in refusal(read_table, path)
    X, y = read_table(path, 0)
    assert np.array_equal(X, data.data)
    assert np.array_equal(y, data.target)


def test_id_and_missing_cells_are_named_together(write):
    path = write(lines(lambda i: f"{1000025 + 977 * min(i, 36)},{i % 9 or '?'},{i % 2}"))
    message = refusal(read_table, path)
    for fix in ["--drop 0 (drop=[0])", "--keep 0 (keep=[0])", "--missing drop"]:
        assert fix in message
    assert read_table(path, drop=["0"], missing="drop")[0].shape == (35, 1)
    assert read_table(path, keep=[0], missing="drop")[0][0].tolist() == [1001002, 1]


@pytest.mark.parametrize(
    "content",
    [
        ",x,y\n0,1.5,a\n1,2.5,b\n",
        "x,PatientID,y\n1.5,17,a\n2.5,4,b\n",
        lines(lambda i: f"{i * 7 % 40},1.5,{i % 2}"),
        lines(lambda i: f"1.5,{i + 1},{i % 2}"),
    ],
    ids=["pandas index", "named", "shuffled row number", "row number"],
)
def test_ids_are_refused(write, content):
    assert "looks like an id" in refusal(read_table, write(content))


@pytest.mark.parametrize(
    "content",
    [
        "1,7,a\n2,9,b\n3,4,a\n",
        "acid,y\n1,a\n2,b\n",
        lines(lambda i: f"{300 + i**3 % 1009},{i % 2}"),
        "price,y\n" + lines(lambda i: f"{250000 + i**3 * 977 % 10007},{i % 2}"),
    ],
    ids=["small", "name ending in id", "distinct", "large"],
)
def test_measurements_are_not_ids(write, content):
    assert read_table(write(content))[0][0, 0] in (1, 300, 250000)


@pytest.mark.parametrize(
    "content",
    [
        "KIND,remark,mass,length\nNA,fine,8,7\n",
        "id,length,mass,kind\n3,7,8,NA\n",
        "3,7,8,NA\n",
        "7,8,NA\n",
    ],
)
def test_test_file_lines_up_with_training(write, content):
    training = load_table(write("id,length,mass,kind\n1,1.5,2,NA\n2,3,4,EU\n"), drop="id")
    test = load_test_table(write(content, "test.csv"), training, drop="id")
    assert (test.X.tolist(), test.y.tolist()) == ([[7, 8]], ["NA"])


def test_test_file_takes_the_label_column_and_type_of_training(write):
    training = load_table(write("1,0.5\nb,1.5\nc,2.5\n"))
    test = load_test_table(write("1,3.5\n2,4.5\n", "test.csv"), training)
    assert (test.X.tolist(), test.y.tolist()) == ([[3.5], [4.5]], ["1", "2"])
    assert test.notes == ("classes not in data.csv: 2",)


def test_test_file_without_labels(write):
    training = load_table(write("a,b\n1.5,2\n3,4\n"), labelled=False)
    test = load_test_table(write("b,a\n5,6\n", "test.csv"), training, labelled=False)
    assert (test.X.tolist(), test.y) == ([[6, 5]], None)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("length,kind\n1,EU\n", "lacks columns that data.csv has: 'mass'"),
        ("1,EU\n", "2 columns where data.csv has 3"),
        ("1,2,0\n3,4,1\n", "labels (0, 1) are not those of data.csv (EU, NA)"),
        ("1,?,EU\n3,4,EU\n", "--missing drop"),
    ],
)
def test_test_file_that_does_not_fit(write, content, cause):
    training = load_table(write(CLEAN))
    assert cause in refusal(load_test_table, write(content, "test.csv"), training)


def test_test_file_for_a_built_in_set(write):
    test = load_test_table(write("2,6.5,3,5.5,2\n"), load_built_in("iris"), label="0")
    assert (test.X.tolist(), test.y.tolist()) == ([[6.5, 3, 5.5, 2]], [2])


def test_built_in_sets():
    shapes = [load_built_in(name).X.shape for name in BUILT_IN]
    assert shapes == [(150, 4), (178, 13), (1797, 64), (569, 30)]
    described = load_built_in("iris").describe()
    assert described == "iris: 150 rows, 4 features, label 'class', 3 classes (0, 1, 2)"
    assert "iris, wine, digits, breast-cancer" in refusal(load_built_in, "mnist")


def test_import_is_light():
    code = "import sys, neurosim.data.tables; assert not {'numba', 'sklearn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
