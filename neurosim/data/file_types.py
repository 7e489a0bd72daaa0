"""Choosing the reader of a data file by its extension."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from neurosim.data import arrays
from neurosim.data.arff import arff_grid
from neurosim.data.cell_grid import CellGrid
from neurosim.data.contents import check_lines, check_shape, decode, open_contents
from neurosim.data.layout import text_grid
from neurosim.data.options import ReadOptions
from neurosim.data.workbooks import read_sheet, workbook_grid

# For each extension, what to call the format in an error, and its reader.
_ARRAY_FORMATS = {
    **dict.fromkeys([".npy", ".npz"], ("NumPy arrays without pickles", arrays.numpy_grid)),
    ".mat": ("a MATLAB file, as save -v7 writes", arrays.matlab_grid),
    ".wav": ("a WAV file", arrays.wav_grid),
}
_TEXT_FORMATS = {
    ".arff": ("ARFF", arff_grid),
    **dict.fromkeys([".libsvm", ".svm", ".svmlight"], ("LIBSVM", arrays.libsvm_grid)),
}


def read_grid(path: str | os.PathLike, options: ReadOptions) -> CellGrid:
    """Read a file as a rectangle of cells, working out each option that is None."""
    file, suffix = open_contents(Path(path))
    with file:
        if suffix in (".xlsx", ".xlsm"):
            with _read_as("an Excel workbook"):
                sheet = read_sheet(file)
            return workbook_grid(sheet, options)
        if suffix in _ARRAY_FORMATS:
            kind, read_arrays = _ARRAY_FORMATS[suffix]
            with _read_as(kind):
                return read_arrays(file)
        is_idx = arrays.is_idx(file.read(4))
        file.seek(0)
        if is_idx:
            with _read_as("IDX"):
                return arrays.idx_grid(file, Path(path), options.labelled)
        text = decode(file.read(), options.encoding)
    if suffix not in _TEXT_FORMATS:
        return text_grid(text, options)
    check_lines(text.count("\n"))
    kind, read_text = _TEXT_FORMATS[suffix]
    with _read_as(kind):
        return read_text(text)


def with_zeros(grid: CellGrid, names: list[str]) -> CellGrid:
    """Add a column of zeros to a LIBSVM file for each feature in `names` that it never mentions."""
    if not (grid.sparse and grid.names):
        return grid
    absent = [name for name in names if name not in grid.by_name and re.fullmatch(r"f\d+", name)]
    check_shape(len(grid.lines), len(grid.names) + len(absent))
    zeros = [np.zeros(len(grid.lines))] * len(absent)
    return replace(grid, columns=grid.columns + zeros, names=grid.names + absent)


@contextmanager
def _read_as(kind: str) -> Iterator[None]:
    """Turn any error of a library's reader into a ``ValueError`` that names the `kind` of file."""
    try:
        with warnings.catch_warnings(action="ignore"):  # About styles and other things unread.
            yield
    except Exception as error:  # The libraries raise all sorts for a damaged file.
        raise ValueError(f"cannot read it as {kind}: {error}") from None
