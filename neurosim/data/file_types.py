"""Choosing the reader of a data file by its extension."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from neurosim.data import arrays
from neurosim.data.arff import arff_grid
from neurosim.data.cell_grid import Grid
from neurosim.data.contents import check_lines, check_shape, decode, open_contents
from neurosim.data.layout import text_grid
from neurosim.data.reading import Reading
from neurosim.data.workbooks import read_sheet, workbook_grid

_LIBSVM = ".libsvm", ".svm", ".svmlight"


def read_grid(path: str | os.PathLike, reading: Reading) -> Grid:
    """Read a file as a rectangle of cells, working out each option that is None."""
    file, suffix = open_contents(Path(path))
    with file:
        if suffix in (".xlsx", ".xlsm"):
            with _read_as("an Excel workbook"):
                sheet = read_sheet(file)
            return workbook_grid(sheet, reading)
        if suffix in (".npy", ".npz"):
            with _read_as("NumPy arrays without pickles"):
                return arrays.numpy_grid(file)
        if suffix == ".mat":
            with _read_as("a MATLAB file, as save -v7 writes"):
                return arrays.matlab_grid(file)
        if suffix == ".wav":
            with _read_as("a WAV file"):
                return arrays.wav_grid(file)
        is_idx = arrays.is_idx(file.read(4))
        file.seek(0)
        if is_idx:
            with _read_as("IDX"):
                return arrays.idx_grid(file, Path(path), reading.labelled)
        text = decode(file.read(), reading.encoding)
    if suffix in (".arff", *_LIBSVM):
        check_lines(text.count("\n"))
    if suffix == ".arff":
        with _read_as("ARFF"):
            return arff_grid(text)
    if suffix in _LIBSVM:
        with _read_as("LIBSVM"):
            return arrays.libsvm_grid(text)
    return text_grid(text, reading)


def with_zeros(grid: Grid, names: list[str]) -> Grid:
    """Give a sparse file those of the features `names` that none of its rows mentions."""
    if not (grid.sparse and grid.names):
        return grid
    absent = [n for n in names if n not in grid.by_name and n[:1] == "f" and n[1:].isdecimal()]
    check_shape(len(grid.lines), len(grid.names) + len(absent))
    zeros = [np.zeros(len(grid.lines))] * len(absent)
    return replace(grid, columns=grid.columns + zeros, names=grid.names + absent)


@contextmanager
def _read_as(kind: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # About styles and other things unread.
            yield
    except Exception as error:  # The libraries raise all sorts for a damaged file.
        raise ValueError(f"cannot read it as {kind}: {error}") from None
