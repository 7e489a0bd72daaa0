"""Files of arrays: NumPy, MATLAB, LIBSVM, WAV and IDX. Their numbers never become text."""

import io
import math
import struct
import warnings
import zlib
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np

from neurosim.data import contents
from neurosim.data.cell_grid import CellGrid
from neurosim.data.cells import is_target_name
from neurosim.data.contents import check_bytes, check_shape, check_zip, open_contents
from neurosim.data.messages import first_few

_IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
_MATLAB_COMPRESSED = 15
_WAV_BLOCK_ALIGN = 20  # Where the bytes of a frame are given, counted from the start of "fmt ".


def numpy_grid(file: IO[bytes]) -> CellGrid:
    """Read an ``.npy`` or ``.npz`` file."""
    loaded = np.load(file, allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return _grid_of_arrays({"array": loaded})
    check_zip(file)
    return _grid_of_arrays(dict(loaded))


def matlab_grid(file: IO[bytes]) -> CellGrid:
    """Read a ``.mat`` file."""
    from scipy.io import loadmat

    _check_unpacked_size(file)
    file.seek(0)
    arrays = {}
    for name, value in loadmat(file).items():
        if name.startswith("__"):
            continue
        if hasattr(value, "toarray"):
            check_shape(*value.shape)
            value = value.toarray()
        if value.dtype == object:  # A cell array, as MATLAB keeps text labels.
            cells = [cell.item() if cell.size else "" for cell in value.flat]
            value = np.array(cells).reshape(value.shape)
        arrays[name] = value
    return _grid_of_arrays(arrays)


def _check_unpacked_size(file: IO[bytes]) -> None:
    """Refuse a MATLAB file whose packed variables are too large. SciPy would unpack any size."""
    version_and_byte_order = file.read(128)[124:]
    tag_layout = {b"\0\1IM": "<II", b"\1\0MI": ">II"}.get(version_and_byte_order)
    size = 0
    while tag_layout and len(tag := file.read(8)) == 8:
        kind, length = struct.unpack(tag_layout, tag)
        if kind == _MATLAB_COMPRESSED:
            size += len(zlib.decompressobj().decompress(file.read(length), contents.MAX_BYTES + 1))
            check_bytes(size)
        else:
            file.seek(length, io.SEEK_CUR)


def libsvm_grid(text: str) -> CellGrid:
    """Read the text of a LIBSVM file."""
    from sklearn.datasets import load_svmlight_file

    # Columns are named by the file's own numbers, so that files agree however those start.
    X, y = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    check_shape(*X.shape)
    first = 0 if 0 in X.indices else 1
    names = ["label", *(f"f{index}" for index in range(first, X.shape[1]))]
    grid = _grid(np.column_stack([y, X[:, first:].toarray()]))
    return replace(grid, names=names, label=0, sparse=True, is_measured=True)


def wav_grid(file: IO[bytes]) -> CellGrid:
    """Read a WAV file, with a column for each channel. The samples are not rescaled."""
    from scipy.io import wavfile

    start = file.read(1 << 20)
    file.seek(0)
    with warnings.catch_warnings(record=True, action="always") as caught:
        rate, samples = wavfile.read(file)
    samples = samples[:, None] if samples.ndim == 1 else samples
    # SciPy pads a 24-bit code to 32 bits on the right, and does not tell the file's width.
    order = ">" if start.startswith(b"RIFX") else "<"
    (frame_bytes,) = struct.unpack_from(f"{order}H", start, start.index(b"fmt ") + _WAV_BLOCK_ALIGN)
    width = frame_bytes // samples.shape[1]
    if width < samples.itemsize:
        samples = samples >> 8 * (samples.itemsize - width)
    notes = [f"read each channel as a column of {8 * width}-bit samples, at {rate:,} Hz"]
    if any("EOF" in str(warning.message) for warning in caught):
        notes.append("the recording is shorter than its header says")
    return replace(_grid(samples), notes=notes, is_measured=True)


def is_idx(start: bytes) -> bool:
    """Tell an IDX file, whose name has no fixed extension, by its first four bytes."""
    return len(start) == 4 and start[:2] == b"\0\0" and start[2] in _IDX_TYPES and 0 < start[3] < 5


def idx_grid(file: IO[bytes], path: Path, labelled: bool) -> CellGrid:
    """Read IDX images and, if `labelled`, the labels that MNIST's naming puts beside them."""
    images = _idx_array(file)
    if images.ndim == 1:
        raise ValueError("it holds labels alone: give the file of images, which finds its labels")
    if not labelled:
        return replace(_grid(images), is_measured=True)
    name = path.stem if path.suffix.lower() in contents.PACKINGS else path.name
    name = name.replace("images", "labels").replace(f"idx{images.ndim}", "idx1")
    beside = [path.with_name(name + ending) for ending in ("", *contents.PACKINGS)]
    source = next((each for each in beside if each != path and each.is_file()), None)
    if source is None:
        raise ValueError(
            f"its labels are not beside it: put them in {name}, or give --no-label (labelled=False)"
        )
    with open_contents(source)[0] as other:
        labels = _idx_array(other)
    if labels.shape != (len(images),):
        raise ValueError(f"it has {len(images):,} images, but {source.name} {labels.size:,} labels")
    return replace(_grid(images, labels), notes=[f"read the labels from {source.name}"])


def _idx_array(file: IO[bytes]) -> np.ndarray:
    """Read the one array of an IDX file."""
    if not is_idx(start := file.read(4)):
        raise ValueError("the file of labels is not IDX")
    shape = np.frombuffer(file.read(4 * start[3]), ">u4").tolist()
    values = np.frombuffer(file.read(), _IDX_TYPES[start[2]])
    if len(values) != math.prod(shape):
        raise ValueError(f"{len(values):,} values follow a header that gives the shape {shape}")
    return values.reshape(shape)


def _grid_of_arrays(arrays: dict[str, np.ndarray]) -> CellGrid:
    """Make a grid of a file's only array, or of its features and its vector of labels."""
    found = {name: array for name, array in arrays.items() if array.size > 1} or arrays

    if len(found) > 2:  # Vectors of another length are such things as the names of the features.
        rows = len(max(found.values(), key=np.size))
        found = {
            name: array
            for name, array in found.items()
            if array.size == rows or array.squeeze().ndim > 1
        }

    def claim_to_be_labels(name: str) -> tuple:
        """Rank an array: the labels are the smaller one, or else are named or typed like labels."""
        array = found[name]
        is_text = array.dtype.kind in "SUT"
        return -array.size, is_target_name(name), is_text, name.lower() != "x", -array.ndim

    if len(found) == 1:
        (array,) = found.values()
        names = array.dtype.names
        if array.ndim == 1 and names:  # A structured array, whose fields are the columns.
            check_shape(len(array), len(names))
            columns = [_numbers_or_text(array[name].reshape(len(array))) for name in names]
            return CellGrid(columns, np.arange(1, len(array) + 1), list(names))
        if array.ndim in (1, 2) and sum(each.size > 1 for each in arrays.values()) < 2:
            return _grid(array)
    if len(found) == 2:
        features, labels = sorted(found, key=claim_to_be_labels)
        X, y = found[features], found[labels].squeeze()
        if y.ndim == 1 and len(y) in (X.shape[0], X.shape[-1]):
            grid = _grid(X if len(X) == len(y) else np.moveaxis(X, -1, 0), y)
            return replace(grid, notes=[f"read the arrays {features!r} and then {labels!r}"])
    shapes = first_few([f"{name} {array.shape}" for name, array in arrays.items()]) or "nothing"
    raise ValueError(
        f"it holds {shapes}: save one matrix, or the features and a vector with a label for "
        "each row"
    )


def _grid(samples: np.ndarray, labels: np.ndarray | None = None) -> CellGrid:
    """Make a row of each sample, with its label last."""
    rows = len(samples)
    matrix = _numbers_or_text(samples).reshape(rows, -1)
    check_shape(*matrix.shape)
    numbers = None if matrix.dtype == object else matrix
    grid = CellGrid(list(matrix.T), np.arange(1, rows + 1), None, matrix=numbers)
    if labels is None:
        return grid
    columns = [*grid.columns, _numbers_or_text(labels)]
    return replace(grid, columns=columns, label=matrix.shape[1], is_measured=True)


def _numbers_or_text(array: np.ndarray) -> np.ndarray:
    """Return real numbers as they are, and text without its padding. Refuse other types."""
    if not array.size:
        raise ValueError("it has no rows of data")
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind not in "SUTM":
        raise ValueError(f"it holds {array.dtype} values: save real numbers or text")
    native = array.astype(array.dtype.newbyteorder("="))
    texts = np.strings.strip(native.astype(str)).astype(object)
    if "\0" in "".join(texts.flat):
        raise ValueError("its text has a NUL character in it")
    return texts
