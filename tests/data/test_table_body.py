"""What lies below the rows from which a table's layout is decided."""

import numpy as np
import pytest

from neurosim.data import body
from neurosim.data.tables import load_table, read_table

ROWS, AT = 400, 300
RANDOM = np.random.default_rng(0)
X = RANDOM.integers(-99, 99, (ROWS, 2)).astype(float)
Y = RANDOM.choice(["cat", "dog"], ROWS)


def table(folder, late, separator=","):
    """Write a table whose row on line 302 is replaced."""
    lines = [separator.join([f"{a:g}", f"{b:g}", y]) for (a, b), y in zip(X, Y, strict=True)]
    lines[AT] = late
    path = folder / "long.csv"
    path.write_text("\n".join([separator.join(["a", "b", "label"]), *lines]), encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("separator", "late", "values", "label"),
    [
        (",", '\n,,\n" ",,\n1,2,cat,,', [1, 2], "cat"),
        (",", '"1", 2 ,"cat, big"', [1, 2], "cat, big"),
        (",", '1,2,"two\nlines"', [1, 2], "two\nlines"),
        (",", '0x10,−2,5" cat', [16, -2], '5" cat'),
        (";", "1,5;2;cat", [1.5, 2], "cat"),
        ("\t", "1\t\t2\tcat", [1, 2], "cat"),
        (" ", "  1\t 2   cat ", [1, 2], "cat"),
        ("¦", "1¦2¦cat, big", [1, 2], "cat, big"),
    ],
)
def test_an_odd_row_far_down_is_read(tmp_path, separator, late, values, label):
    features, labels = read_table(table(tmp_path, late, separator), separator=separator)
    assert features.tolist() == [*X[:AT].tolist(), values, *X[AT + 1 :].tolist()]
    assert labels.tolist() == [*Y[:AT], label, *Y[AT + 1 :]]


@pytest.mark.parametrize(
    ("separator", "late", "message"),
    [
        (",", "1,cat", "line 302 has 2 cells"),
        (",", '1,"2,cat"', "line 302 has 2 cells"),
        (",", "1,2,cat,,7", "line 302 has 5 cells"),
        (" ", " 1 cat ", "line 302 has 2 cells"),
        (",", '1,2,"cat', "line 302 has an unclosed quote"),
        (",", '1,2,"two\nlines"\n\nNaN,2,cat', "'NaN' on line 305"),
        (",", "1,1e999,cat", "'1e999' on line 302"),
        (",", "1,1_0,cat", "'1_0' on line 302"),
        (";", "1.000;2;cat", "'1.000' on line 302 may set off decimals or thousands"),
    ],
)
def test_a_fault_far_down_is_named(tmp_path, separator, late, message):
    with pytest.raises(ValueError, match=message):
        read_table(table(tmp_path, late, separator))


def test_numbers_are_exact_and_plain_rows_are_not_split_one_by_one(tmp_path, monkeypatch):
    random = np.random.default_rng(1)
    values = random.normal(size=(30_000, 2)) * 10.0 ** random.integers(-30, 30, (30_000, 2))
    lines = [f'{a!r},{b!r},"{"ab"[a > 0]}",' for a, b in values.tolist()]
    (path := tmp_path / "exact.csv").write_text("\n".join(["u,v,label,", *lines]))
    rows, row = [], body.Row
    monkeypatch.setattr(body, "Row", lambda *fields: rows.append(fields) or row(*fields))
    assert np.array_equal(load_table(path).X, values)
    assert len(rows) < 2000
