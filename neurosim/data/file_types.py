"""Reading a data file by its extension, each format through its own library."""

import io
import os
import struct
import unicodedata
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from neurosim.data import contents
from neurosim.data.cell_grid import Grid
from neurosim.data.cells import is_number, listing
from neurosim.data.contents import check_bytes, check_shape, decode, read_bytes
from neurosim.data.layout import sheet_grid, text_grid

_TEXT = np.dtypes.StringDType()


def read_grid(
    path: str | os.PathLike,
    header: bool | None,
    separator: str | None,
    decimal: str | None,
    encoding: str,
) -> Grid:
    """Read a file as a rectangle of cells, working out each option that is None."""
    if header not in (None, True, False):
        raise ValueError(f"header must be True, False or None, not {header!r}")
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
    data, suffix = read_bytes(Path(path))
    if suffix in (".xlsx", ".xlsm"):
        with _reading("an Excel workbook"):
            rows = _workbook(data, decimal or ".")
        return sheet_grid(rows, header, decimal)
    if suffix in (".npy", ".npz"):
        with _reading("NumPy arrays without pickles"):
            return _arrays(_numpy(data))
    if suffix == ".mat":
        with _reading("a MATLAB file, as save -v7 writes"):
            return _arrays(_matlab(data))
    text = decode(data, encoding)
    del data
    if suffix == ".arff":
        with _reading("ARFF"):
            return _arff(text)
    if suffix in (".libsvm", ".svm", ".svmlight"):
        with _reading("LIBSVM"):
            return _libsvm(text)
    return text_grid(text, header, separator, decimal)


def with_zeros(grid: Grid, names: list[str]) -> Grid:
    """Give a sparse file those of the features `names` that none of its rows mentions."""
    if not (grid.sparse and grid.names):
        return grid
    absent = [n for n in names if n not in grid.by_name and n[:1] == "f" and n[1:].isdecimal()]
    check_shape(len(grid.cells), len(grid.names) + len(absent))
    zeros = np.full((len(grid.cells), len(absent)), "0", _TEXT)
    return replace(grid, cells=np.hstack([grid.cells, zeros]), names=grid.names + absent)


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # About styles and other things unread.
            yield
    except Exception as error:  # The libraries raise all sorts for a damaged file.
        raise ValueError(f"cannot read it as {kind}: {error}") from None


def _check_zip(data: bytes) -> None:
    check_bytes(sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist()))


def _workbook(data: bytes, decimal: str) -> list[list[str]]:
    """Return the rows of the one visible sheet that has numbers."""
    from openpyxl import load_workbook  # type: ignore[import-untyped]

    def text(value: Any) -> str:
        if isinstance(value, float):
            return repr(value).replace(".", decimal)
        return "" if value is None else unicodedata.normalize("NFC", str(value).strip())

    _check_zip(data)
    sheets = {}
    for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
        if sheet.sheet_state != "visible":
            continue
        sheet.reset_dimensions()  # Some programs write a wrong size, which would cut the table.
        rows, width = [], 0
        for row in sheet.values:
            rows.append([text(value) for value in row])
            check_shape(len(rows), width := max(width, len(row)))
        while rows and not any(rows[-1]):
            rows.pop()
        if any(any(map(is_number, row)) for row in rows):
            sheets[sheet.title] = [row + [""] * (width - len(row)) for row in rows]
    if not sheets:
        raise ValueError("no sheet has numbers")
    if len(sheets) > 1:
        raise ValueError(
            f"several sheets have numbers ({listing(list(sheets))}): hide all but one, "
            "or save it as CSV"
        )
    return sheets.popitem()[1]


def _numpy(data: bytes) -> dict[str, Any]:
    if data.startswith(b"PK"):
        _check_zip(data)
    loaded = np.load(io.BytesIO(data), allow_pickle=False)
    return {"array": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)


def _matlab(data: bytes) -> dict[str, Any]:
    from scipy.io import loadmat

    # Each variable is packed on its own, and SciPy would unpack any size.
    order = {b"\0\1IM": "<II", b"\1\0MI": ">II"}.get(data[124:128])
    at, size = 128, 0
    while order and at + 8 <= len(data):
        kind, length = struct.unpack_from(order, data, at)
        if kind == 15:
            packed = data[at + 8 : at + 8 + length]
            size += len(zlib.decompressobj().decompress(packed, contents.MAX_BYTES + 1))
            check_bytes(size)
        at += 8 + length
    arrays = {}
    for name, value in loadmat(io.BytesIO(data)).items():
        if name.startswith("__"):
            continue
        if hasattr(value, "toarray"):
            check_shape(*value.shape)
            value = value.toarray()
        if value.dtype == object:  # A cell array, as MATLAB keeps text labels.
            cells = [cell.item() if cell.size else "" for cell in value.flat]
            value = np.array(cells).reshape(value.shape)
        arrays[name] = value
    return arrays


def _arrays(arrays: dict[str, Any]) -> Grid:
    """Make a grid of one matrix, or of a matrix and a vector of labels."""
    found = sorted((a for a in arrays.values() if a.size > 1), key=lambda a: -a.size)
    found = found or list(arrays.values())
    if len(found) == 1 and found[0].ndim == 1 and (names := found[0].dtype.names):
        check_shape(len(found[0]), len(names))
        return _grid([found[0][name].reshape(len(found[0])) for name in names], list(names))
    if len(found) == 1 and found[0].ndim in (1, 2):
        return _grid(found)
    if len(found) == 2 and found[0].ndim == 2 and found[1].squeeze().ndim == 1:
        X, y = found[0], found[1].ravel()
        if len(y) in X.shape and X.size > len(y):
            grid = _grid([X if len(X) == len(y) else X.T, y])
            return replace(grid, label=grid.cells.shape[1] - 1)
    shapes = listing([f"{name} {array.shape}" for name, array in arrays.items()]) or "nothing"
    raise ValueError(f"it holds {shapes}: save one matrix, or a matrix and a vector of labels")


def _arff(text: str) -> Grid:
    import arff  # type: ignore[import-untyped]

    table = arff.loads(text, return_type=arff.DENSE_GEN)
    names = [name for name, _ in table["attributes"]]
    check_shape(max(text.count("\n") - len(names), 0), len(names))
    rows = [["" if value is None else str(value) for value in row] for row in table["data"]]
    return _grid([np.array(rows, _TEXT)], names)


def _libsvm(text: str) -> Grid:
    from sklearn.datasets import load_svmlight_file

    # Columns are named by the file's own numbers, so that files agree however those start.
    X, y = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    check_shape(*X.shape)
    first = int(0 not in X.indices)
    names = ["label", *(f"f{index}" for index in range(first, X.shape[1]))]
    return replace(_grid([y, X[:, first:].toarray()], names), label=0, sparse=True)


def _grid(blocks: list[np.ndarray], names: list[str] | None = None) -> Grid:
    """Put columns and matrices side by side, as text that loses no digit."""
    if not blocks[0].size:
        raise ValueError("it has no rows of data")
    rows = len(blocks[0])
    check_shape(rows, sum(block.size for block in blocks) // rows)
    texts = []
    for block in blocks:
        if block.dtype.kind not in "biufSUTM":
            raise ValueError(f"it holds {block.dtype} values: save real numbers or text")
        block = block if block.dtype.isnative else block.astype(block.dtype.newbyteorder("="))
        exact = {"b": "u1", "f": "f8", "M": "U"}.get(block.dtype.kind, block.dtype)
        texts.append(block.astype(exact).astype(_TEXT))
    cells = np.strings.strip(np.column_stack(texts))
    return Grid(cells, np.arange(1, rows + 1), names)
