"""Opening a data file: unpacking it, decoding its text, and enforcing the size limits."""

import bz2
import codecs
import gzip
import io
import lzma
import unicodedata
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO

from neurosim.data.messages import first_few, option
from neurosim.sentences import counted

MAX_BYTES = 500_000_000
MAX_LINES = 5_000_000
MAX_CELLS = 100_000_000
MAX_COLUMNS = 100_000
MAX_LINE_LENGTH = 5_000_000

_PACKED: dict[str, Callable] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
PACKINGS = (*_PACKED, ".zip")
_SAVE = "save it as CSV"
# The first bytes of files that are not text, and what to tell a user who gives one as text.
_BINARY = {
    b"PK\x03\x04": f"a zip archive or a workbook: name it .zip, .xlsx or .npz, or {_SAVE}",
    b"\x1f\x8b": "a gzip file: end its name in .gz",
    b"BZh91AY": "a bzip2 file: end its name in .bz2",
    b"\xfd7zXZ": "an xz file: end its name in .xz",
    b"\x93NUMPY": "a NumPy array: end its name in .npy",
    b"MATLAB 5.0 MAT": "a MATLAB file: end its name in .mat",
    b"\xd0\xcf\x11\xe0": f"an old or locked Office file, such as .xls: {_SAVE} or .xlsx",
    b"PAR1\x15": f"a Parquet file: {_SAVE}",
    b"ARROW1": f"an Arrow file: {_SAVE}",
    b"\x89HDF": f"an HDF5 file: {_SAVE}",
    b"SQLite format 3": f"an SQLite database: {_SAVE}",
    b"RIFF": "a sound or another RIFF file: end its name in .wav if it is a WAV file",
    b"%PDF-": "a PDF document, not a table",
    b"\x89PNG": "a PNG image, not a table",
    b"\xff\xd8\xff": "a JPEG image, not a table",
    **{bytes([0x80, protocol]): f"a Python pickle: {_SAVE}" for protocol in range(2, 6)},
}


def check_bytes(size: int) -> None:
    """Refuse a file that is too large, as it stands or unpacked."""
    if size > MAX_BYTES:
        raise ValueError(f"its contents are beyond the limit of {MAX_BYTES:,} bytes")


def check_lines(lines: int) -> None:
    """Refuse a text of too many lines, before they take up memory."""
    if lines > MAX_LINES:
        raise ValueError(f"the file is beyond the limit of {MAX_LINES:,} lines")


def check_shape(rows: int, columns: int) -> None:
    """Refuse a table that is too large."""
    if rows > MAX_LINES or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise ValueError(
            f"{counted(rows, 'line')} of {counted(columns, 'column')} are beyond the limit of "
            f"{MAX_LINES:,} lines, {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells"
        )


def check_zip(file: IO[bytes]) -> None:
    """Refuse a workbook or an archive of arrays that is too large when unpacked."""
    with zipfile.ZipFile(file) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()))


def open_contents(path: Path) -> tuple[IO[bytes], str]:
    """Return the unpacked contents of a file, and the extension that tells their format."""
    if path.is_dir():
        raise ValueError("this is a folder, not a data file")
    suffix = path.suffix.lower()
    try:
        check_bytes(path.stat().st_size)
        if suffix == ".zip":
            return _unzip(path)
        if suffix not in _PACKED and path.is_file():  # A copy would double the memory.
            return path.open("rb"), suffix
        with _PACKED.get(suffix, open)(path, "rb") as file:
            inner_suffix = Path(path.stem).suffix.lower() if suffix in _PACKED else suffix
            return _read(file), inner_suffix
    except (
        OSError,
        EOFError,
        RuntimeError,  # A zip archive with a password.
        lzma.LZMAError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        cause = getattr(error, "strerror", None) or error
        raise ValueError(f"cannot read the file ({cause})") from None


def decode(data: bytes, encoding: str) -> str:
    """Return the text of a file with plain line ends, and refuse what is not text."""
    for signature, kind in _BINARY.items():
        if data.startswith(signature):
            raise ValueError(f"this is {kind}")
    not_text = (
        f"this is not {encoding.removesuffix('-sig')} text: save it as CSV in UTF-8, or name its "
        f"encoding, such as {option('encoding', 'cp1252')} or utf-16"
    )
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    has_control_bytes = not set(data[:4096]).isdisjoint(range(1, 9))
    if has_control_bytes and not is_utf16:
        not_text = f"this is a binary file of an unknown kind: {_SAVE}"
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}") from None
    except UnicodeError:
        raise ValueError(not_text) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"line {line} has a NUL character, so {not_text}")
    return unicodedata.normalize("NFC", text).removeprefix("\ufeff")


def _unzip(path: Path) -> tuple[IO[bytes], str]:
    """Return the contents and the extension of the only file in a zip archive."""
    with zipfile.ZipFile(path) as archive:
        files = [name for name in archive.namelist() if not name.endswith("/")]
        names = [name for name in files if not name.startswith("__MACOSX/")]
        if len(names) != 1:
            contents = counted(len(names), "file")
            raise ValueError(f"this zip archive has {contents} ({first_few(names)}): unpack it")
        check_bytes(archive.getinfo(names[0]).file_size)
        with archive.open(names[0]) as file:
            return _read(file), Path(names[0]).suffix.lower()


def _read(file: IO[bytes]) -> IO[bytes]:
    """Read a file into memory piece by piece, since a packed file does not tell its size."""
    contents = io.BytesIO()
    while piece := file.read(1 << 20):
        contents.write(piece)
        check_bytes(contents.tell())
    return io.BytesIO(contents.getvalue())
