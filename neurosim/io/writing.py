"""Writing results whole or not at all, with users' text kept as text."""

from __future__ import annotations

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = re.compile(r"[\t\r]|\s*[=@]|\s*[-+](?![\d.]*(e[-+]?\d+)?\Z)", re.IGNORECASE)


@contextmanager
def atomic(path: str | os.PathLike) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` only if all goes well."""
    target = Path(path).resolve()
    if target.is_dir():
        raise ValueError(f"{path} is a folder: give the name of a file")
    if target.exists() and not target.is_file():  # A device or a pipe is written to, not replaced.
        yield target
        return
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


def write_text(path: str | os.PathLike, text: str) -> None:
    """Write a UTF-8 file, whole or not at all."""
    with atomic(path) as draft:
        draft.write_bytes(text.encode(errors="backslashreplace"))


def csv_text(table: pd.DataFrame) -> str:
    """Return a table as CSV, with an apostrophe before text that a spreadsheet would run."""
    words = table.select_dtypes(exclude=["number", "bool"])
    safe = table.copy()
    safe[words.columns] = words.astype(object).map(_as_text)
    return safe.rename(columns=_as_text).to_csv(index=False, lineterminator="\n")


def write_csv(path: str | os.PathLike, table: pd.DataFrame) -> None:
    """Write `csv_text` to a file, whole or not at all."""
    write_text(path, csv_text(table))


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
