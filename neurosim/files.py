"""Writing output files safely.

Every file is written through `atomic`, so it appears whole or not at all. An existing file is
replaced only if it is an earlier output of the same `Kind`, or by force. A command's input is never
replaced. Code that has long work to do calls `check` first, so that a refusal comes early.
"""

from __future__ import annotations

import os
import re
import secrets
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

if TYPE_CHECKING:
    import pandas as pd

_END_BYTES = 4096  # How much of each end of a file is read to recognise it.

# Text that a spreadsheet would run as a formula. A number with a sign is harmless.
_FORMULA = re.compile(r"[\t\r]|\s*[=@]|\s*[-+](?![\d.]*(e[-+]?\d+)?\Z)", re.IGNORECASE)
_DESCRIPTOR = re.compile(r"/dev/std(out|err)|/(dev|proc/[\w-]+)/fd/\d+")
_inputs: ContextVar[tuple[str | os.PathLike, ...]] = ContextVar("inputs", default=())


class Kind(NamedTuple):
    """A kind of output file.

    Attributes
    ----------
    name : str
        What messages call such a file, such as "report".
    recognises : callable
        Tells whether an existing file is of this kind, and so may be replaced.
    """

    name: str
    recognises: Callable[[Path], bool]

    @classmethod
    def marked(cls, name: str, start: str, end: str = "") -> Kind:
        """Return the kind of text file whose `start` and `end` match two regular expressions."""

        def recognises(path: Path) -> bool:
            with path.open("rb") as file:
                head = file.read(_END_BYTES).replace(b"\r\n", b"\n")
                file.seek(max(path.stat().st_size - _END_BYTES, 0))
                tail = file.read().replace(b"\r\n", b"\n")
            return bool(re.match(start.encode(), head) and re.search(rf"{end}\Z".encode(), tail))

        return cls(name, recognises)


# These patterns must also match the files that earlier releases wrote.
ANSWERS = Kind.marked("file of predictions", r"(first_row,last_row,)?prediction\n")
RESULTS = Kind.marked(
    "table of results",
    r"(purpose,precision,cost,score,(learning_rate,)?front|precision,(\w+,)*seed,score,float_score,"
    r"rounded_score,untrained_score,(before_score,forgotten,)?agreement,overflows,underflows,"
    r"(units,memory_bits,)?error,warning(,formats,rounded_formats)?)\n",
)
SIGNALS = Kind.marked(
    "table of signals",
    r"signal,format,lowest,highest,overflows,underflows,near_misses,lost_updates,bias\n",
)
REPORT = Kind.marked(
    "report", "<!DOCTYPE html>", r"<dt>Versions</dt><dd>neurosim .*\n</dl>\n</body>\n</html>\s*"
)
EXPLORER = Kind.marked(
    "page to explore",
    r"<!DOCTYPE html>[\s\S]*<title>\w+ (learning|on a stream)</title>",
    r"slider\.valueAsNumber.*\n.*\n</script>\n</body>\n</html>\s*",
)


@contextmanager
def protecting(*inputs: str | os.PathLike | None) -> Iterator[None]:
    """Within this context, refuse to replace any of these input files, even by force."""
    token = _inputs.set((*_inputs.get(), *filter(None, inputs)))
    try:
        yield
    finally:
        _inputs.reset(token)


def is_input(path: Path) -> bool:
    """Tell whether a path leads to a file that `protecting` guards, by any name or link."""
    return path.is_file() and any(os.path.exists(p) and path.samefile(p) for p in _inputs.get())


def check(path: str | os.PathLike, kind: Kind, force: bool = False) -> None:
    """Raise ``ValueError`` unless an output of some kind may be written to a path.

    The path must be writable, and must not be an input. Without `force`, any file that is already
    there must be empty or of the same kind.
    """
    # Resolve the path by its text, since "absent/../data.csv" names a file that exists.
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise ValueError(f"{path} is a folder: give the name of a file")
    if is_input(target):
        raise ValueError(f"{path} is an input, so it cannot be an output too: give another --out")
    if _is_stream(path):
        return
    folder = next(parent for parent in target.parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise ValueError(f"{path} cannot be written: {folder} is not a writable folder")
    if not force and target.exists() and target.stat().st_size and not kind.recognises(target):
        raise ValueError(
            f"{path} exists and is not an earlier {kind.name}: write elsewhere, or replace it with "
            "--force (force=True)"
        )


@contextmanager
def atomic(path: str | os.PathLike, kind: Kind, force: bool = False) -> Iterator[Path]:
    """Yield a temporary path to write to. If the writing succeeds, that file becomes `path`.

    The path must pass `check`. If it is a stream, the finished file is appended to the stream.
    """
    check(path, kind, force)
    if _is_stream(path):
        with tempfile.TemporaryDirectory() as folder:
            draft = Path(folder, "draft")
            yield draft
            with draft.open("rb") as written, _open_stream(path) as stream:
                shutil.copyfileobj(written, stream)
        return
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{secrets.token_hex(6)}{target.suffix}")
    try:
        yield draft
        draft.replace(target)
    except OSError as error:
        if error.filename == str(draft):  # The message should name the file that was asked for.
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def _is_stream(path: str | os.PathLike) -> bool:
    """Tell whether a path is a device, a pipe or an open descriptor, which cannot be replaced."""
    names = path, os.path.realpath(path)
    special = any(os.path.exists(name) and not os.path.isfile(name) for name in names)
    return special or bool(_DESCRIPTOR.fullmatch(os.path.abspath(path)))


def _open_stream(path: str | os.PathLike) -> BinaryIO:
    """Open a stream for appending.

    Standard output and standard error are written through their own descriptors. If one of them
    is redirected to a file, a second descriptor would write over what the first one prints.
    """
    for descriptor, printed in (1, sys.stdout), (2, sys.stderr):
        with suppress(OSError):
            if os.path.samestat(os.fstat(descriptor), os.stat(path)):
                printed.flush()
                return open(descriptor, "wb", closefd=False)
    return open(path, "ab")


def write_text(path: str | os.PathLike, text: str, kind: Kind, force: bool = False) -> None:
    """Write a UTF-8 file through `atomic`."""
    with atomic(path, kind, force) as draft:
        draft.write_bytes(text.encode(errors="backslashreplace"))


def csv_text(table: pd.DataFrame) -> str:
    """Return a table as CSV, with an apostrophe before text that a spreadsheet would run."""
    words = table.select_dtypes(exclude=["number", "bool"])
    safe = table.copy()
    safe[words.columns] = words.astype(object).map(_as_text)
    return safe.rename(columns=_as_text).to_csv(index=False, lineterminator="\n")


def write_csv(
    path: str | os.PathLike, table: pd.DataFrame, kind: Kind = ANSWERS, force: bool = False
) -> None:
    """Write `csv_text` to a file through `atomic`."""
    write_text(path, csv_text(table), kind, force)


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
