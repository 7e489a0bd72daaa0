"""A model's file: a JSON document and its arrays in a ``.npz``, with a version and a checksum."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from neurosim.files import Kind, atomic

FORMAT, VERSION = "neurosim model", 4
MOST_BYTES = 2**35
"""The most that a file may unpack to, so that a small file cannot exhaust all memory."""

Arrays = dict[str, np.ndarray]
Document = dict[str, Any]
"""A JSON object, or the description of a model. What each key holds is up to `describe`."""


def _is_ours(archive: np.lib.npyio.NpzFile) -> bool:
    """Tell whether an open ``.npz`` file says that it is a saved model."""
    return "format" in archive and archive["format"].tolist() == FORMAT


def _is_model(path: Path) -> bool:
    """Tell whether a file is a saved model, which a new one may replace."""
    # Damage shows as any of a dozen errors, as in `read`.
    with path.open("rb") as file, suppress(Exception):
        return _is_ours(np.lib.npyio.NpzFile(file, allow_pickle=False))
    return False


MODEL = Kind("saved model", _is_model)


def write(path: str | os.PathLike, document: Document, arrays: Arrays, force: bool = False) -> None:
    """Write a document and the arrays that it names, whole or not at all."""
    contents = arrays | {"model": np.frombuffer(json.dumps(document).encode(), np.uint8)}
    entries: dict[str, Any] = {"format": FORMAT, "version": VERSION, "digest": digest(contents)}
    entries.update(contents)
    with atomic(path, MODEL, force) as draft, draft.open("wb") as file:
        np.savez_compressed(file, **entries)


def read(path: str | os.PathLike) -> tuple[int, Document, Arrays]:
    """Return a file's version, document and arrays. Refuse a damaged, foreign or newer file."""
    with open(path, "rb") as file:
        try:
            archive: Any = np.lib.npyio.NpzFile(file, allow_pickle=False)
            ours = _is_ours(archive)
            small = sum(entry.file_size for entry in archive.zip.infolist()) <= MOST_BYTES
            arrays = dict(archive) if ours and small else {}
        except Exception as error:  # Damage shows as any of a dozen errors of zip, zlib or NumPy.
            raise ValueError(f"{path} is damaged, or is not a saved neurosim model") from error
    if not ours:
        raise ValueError(f"{path} is not a saved neurosim model")
    if not small:
        raise ValueError(f"{path} holds more than the limit of {MOST_BYTES // 2**30} GB")
    _, version, saved_digest = (
        np.asarray(arrays.pop(name, None)).tolist() for name in ("format", "version", "digest")
    )
    if isinstance(version, int) and version > VERSION:
        raise ValueError(
            f"{path} was saved by a newer neurosim, in format version {version}: upgrade neurosim, "
            f"as this release reads only versions up to {VERSION}"
        )
    with reported_as_damage(path):
        if not isinstance(version, int) or version < 1 or saved_digest != digest(arrays):
            raise ValueError("its contents have changed since it was saved")
        return version, json.loads(arrays.pop("model").tobytes()), arrays


def digest(arrays: Arrays) -> str:
    """Return the SHA-256 of some arrays, with their names, types and shapes."""
    hashed = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        hashed.update(repr((name, array.dtype.str, array.shape)).encode() + array.tobytes())
    return hashed.hexdigest()


@contextmanager
def reported_as_damage(path: str | os.PathLike) -> Iterator[None]:
    """Within the ``with`` block, turn any error about a file's contents into "it is damaged"."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{path} is damaged: {error} is missing or unknown") from error
    except (
        ValueError,
        IndexError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        raise ValueError(f"{path} is damaged: {error}") from error
