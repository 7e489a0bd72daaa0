"""Writing results whole or not at all, never over users' files, and with their text kept as text.

Every file is written through `atomic`. Whoever has long work to do first calls `check` before it.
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
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

if TYPE_CHECKING:
    import pandas as pd

END_BYTES = 4096

_FORMULA = re.compile(r"[\t\r]|\s*[=@]|\s*[-+](?![\d.]*(e[-+]?\d+)?\Z)", re.IGNORECASE)
_DESCRIPTOR = re.compile(r"/dev/std(out|err)|/(dev|proc/[\w-]+)/fd/\d+")
_inputs: ContextVar[tuple[str | os.PathLike, ...]] = ContextVar("inputs", default=())


class Kind(NamedTuple):
    """A kind of output: what users call it, and the test of whether a file is one."""

    name: str
    recognises: Callable[[Path], bool]

    @classmethod
    def marked(cls, name: str, start: str, end: str = "") -> Kind:
        """Return the kind of text that starts with one pattern and ends with another."""

        def recognises(path: Path) -> bool:
            with path.open("rb") as file:
                head = file.read(END_BYTES)
                file.seek(max(path.stat().st_size - END_BYTES, 0))
                first, last = (ends.replace(b"\r\n", b"\n") for ends in (head, file.read()))
            return bool(re.match(start.encode(), first) and re.search(rf"{end}\Z".encode(), last))

        return cls(name, recognises)


# These must go on matching what every release wrote.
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
    """Let nothing replace these files meanwhile, even by force."""
    token = _inputs.set((*_inputs.get(), *filter(None, inputs)))
    try:
        yield
    finally:
        _inputs.reset(token)


def is_input(path: Path) -> bool:
    """Return whether a file is a protected one, by any name or link."""
    return path.is_file() and any(os.path.exists(p) and path.samefile(p) for p in _inputs.get())


def check(path: str | os.PathLike, kind: Kind, force: bool = False) -> None:
    """Refuse a path that cannot be written, an input, or without `force` a file of another kind."""
    target = Path(os.path.realpath(path))  # What is written, though a folder on the way be absent.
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
    """Yield a path to write to, which takes the place of `path` if `check` and all else go well."""
    check(path, kind, force)
    if _is_stream(path):
        with tempfile.TemporaryDirectory() as folder:
            yield (draft := Path(folder, "draft"))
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
        if error.filename == str(draft):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def _is_stream(path: str | os.PathLike) -> bool:
    """Return whether this is a device, a pipe or an open descriptor: added to, never replaced."""
    names = path, os.path.realpath(path)
    special = any(os.path.exists(name) and not os.path.isfile(name) for name in names)
    return special or bool(_DESCRIPTOR.fullmatch(os.path.abspath(path)))


def _open_stream(path: str | os.PathLike) -> BinaryIO:
    # Opened anew, a redirected stream would have a position of its own, and be written over.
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


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
