"""Data files other than plain decimal text."""

import bz2
import gzip
import lzma
import pickle
import zipfile

import numpy as np
import openpyxl
import pytest
from scipy.io import savemat
from test_tables import CLEAN, FEATURES, LABELS, refusal, write  # noqa: F401

from neurosim.data import contents
from neurosim.data.tables import load_table, load_test_table, read_table

# ruff: noqa: F811
X, Y = np.array(FEATURES), np.array([0, 1, 0, 1])


def capture(radix, words):
    rows = "".join(f"{i},{word},{i % 2}\n" for i, word in enumerate(words.split()))
    return f"Sample in Buffer,x[11:0],label[0:0]\nRadix - UNSIGNED,{radix},HEX\n{rows}"


@pytest.mark.parametrize(
    ("radix", "words", "values"),
    [
        ("HEX", "010 1e2 025 2e1", [16, 482, 37, 737]),
        ("HEX", "0b1 abc FFF 0x2 zzz", [177, 2748, 4095]),
        ("HEX", "0x10 0x1f", [16, 31]),
        ("BINARY", "0101 1111 10X1", [5, 15]),
        ("OCTAL", "010 777", [8, 511]),
        ("SIGNED", "-12 010 X", [-12, 10]),
        ("UNSIGNED", "12 010", [12, 10]),
    ],
)
def test_each_radix_of_a_capture(write, radix, words, values):
    table = load_table(write(capture(radix, words)), drop=0, missing="drop")
    assert (table.X[:, 0].tolist(), table.label_name) == (values, "label[0:0]")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (capture("HEX", "010 0x2 011"), "missing"),
        (capture("BINARY", "01 12"), "'12' on line 4, column 1, is not BINARY"),
        (capture("GRAY", "01 11"), "unknown radix"),
        ("n,x,y\n1,010,a\n1,1e2,b\n", "may be hexadecimal"),
    ],
)
def test_words_that_cannot_be_trusted(write, content, cause):
    assert cause in refusal(read_table, write(content), drop=0)


def test_words_with_prefixes(write):
    X, y = read_table(write("0x1E2,0b101,0x0a\n-0x10,0o17,0x0b\n"))
    assert (X.tolist(), y.tolist()) == ([[482, 5], [-16, 15]], [10, 11])


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def zipped(path, text=CLEAN):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data.csv", text)


ROWS = [
    ["Survey"],
    [],
    ["a", "b", "kind"],
    *([*x, y] for x, y in zip(FEATURES, LABELS, strict=True)),
]
SAVERS = {
    "a.csv.gz": lambda path: path.write_bytes(gzip.compress(CLEAN.encode())),
    "a.csv.bz2": lambda path: path.write_bytes(bz2.compress(CLEAN.encode())),
    "a.CSV.XZ": lambda path: path.write_bytes(lzma.compress(CLEAN.encode())),
    "a.zip": zipped,
    "a.xlsx": lambda path: workbook(path, [["Notes"]], ROWS),
    "a.npy": lambda path: np.save(path, np.c_[X, Y].astype(">f4")),
    "records.npy": lambda path: np.save(path, np.rec.fromarrays([*X.T, LABELS], names="a,b,c")),
    "a.npz": lambda path: np.savez(path, y=LABELS, X=X),
    "a.mat": lambda path: savemat(path, {"X": X.T, "y": Y, "rate": 50}, do_compression=True),
    "cells.mat": lambda path: savemat(path, {"X": X, "y": np.array(LABELS, object)}),
}


@pytest.mark.parametrize("name", SAVERS)
def test_formats_by_extension(tmp_path, name):
    SAVERS[name](path := tmp_path / name)
    read, y = read_table(path)
    assert read.tolist() == FEATURES
    assert y.tolist() == (Y.tolist() if name in ("a.npy", "a.mat") else LABELS)
    path.write_bytes(path.read_bytes()[:-30])
    assert "cannot read" in refusal(read_table, path)


BOMBS = {
    "a.csv.gz": lambda path: path.write_bytes(gzip.compress(CLEAN.encode() * 10_000)),
    "a.zip": lambda path: zipped(path, CLEAN * 10_000),
    "a.xlsx": lambda path: workbook(path, [[0] * 10] * 500),
    "a.npz": lambda path: np.savez_compressed(path, X=np.zeros((10_000, 2))),
    "a.mat": lambda path: savemat(path, {"X": np.zeros((10_000, 2))}, do_compression=True),
}


@pytest.mark.parametrize("name", BOMBS)
def test_the_size_limit_counts_unpacked_bytes(tmp_path, monkeypatch, name):
    BOMBS[name](path := tmp_path / name)
    monkeypatch.setattr(contents, "MAX_BYTES", 50_000)
    assert path.stat().st_size < 50_000
    assert "beyond the limit" in refusal(read_table, path)


def test_an_endless_line_is_refused_before_it_is_split(write):
    assert "a line is beyond" in refusal(
        read_table, write(gzip.compress(b"1 " * 3_000_000), "a.gz")
    )


ARFF = """% Parts
@relation parts
@attribute 'the width' numeric
@attribute class {new,'worn out'}
@data
1.5,new
2.5,'worn out'
?,new
%
"""
LIBSVM = "+1 1:0.5 3:0.25\n-1 2:4\n"


def test_arff(write):
    table = load_table(write(ARFF, "a.arff"), missing="drop")
    assert (table.X.tolist(), table.y.tolist()) == ([[1.5], [2.5]], ["new", "worn out"])
    assert table.feature_names == ["the width"]


def test_libsvm_and_a_test_file_that_omits_a_feature(write):
    table = load_table(write(LIBSVM, "a.libsvm"))
    assert (table.X.tolist(), table.y.tolist()) == ([[0.5, 0, 0.25], [0, 4, 0]], [1, -1])
    assert load_test_table(write("-1 1:7\n", "b.libsvm"), table).X.tolist() == [[7, 0, 0]]


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (LIBSVM, "a.txt", "a LIBSVM file"),
        ("1 1:1 2000000000:1\n", "a.svm", "beyond the limit"),
        (ARFF, "a.txt", "an ARFF file"),
        (pickle.dumps([1]), "a.pkl", "a Python pickle"),
        (b"\x89PNG\r\n", "a.csv", "a PNG image"),
        (b"\x01\x02\x00\xfe", "a.bin", "a binary file"),
    ],
)
def test_other_files_are_refused_as_what_they_are(write, content, name, cause):
    assert cause in refusal(read_table, write(content, name))


def test_containers_that_leave_a_doubt(tmp_path):
    assert "several sheets" in refusal(read_table, workbook(tmp_path / "a.xlsx", ROWS, ROWS))
    np.savez(path := tmp_path / "a.npz", data=X, mask=X > 4)
    assert "data (4, 2), mask (4, 2)" in refusal(read_table, path)
    np.save(path := tmp_path / "a.npy", X.astype(object))
    assert "without pickles" in refusal(read_table, path)
