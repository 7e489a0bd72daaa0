"""The finished runs of a study, kept so that it resumes after Ctrl-C or a kill."""

import json
import os
import sqlite3
import warnings
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib

import neurosim
from neurosim.study.experiment import Experiment

FILE_NAME = ".runs.sqlite"
DAMAGED = sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT
LOCK_SECONDS = 0.5  # Enough for another study's write. It is waited for only once.


class Journal:
    """Results by a digest of the data, the parameters and the code that gave them.

    Nothing is kept without a `folder`, nor for a learner or scorer from outside this package,
    whose code could change unnoticed. A damaged file is replaced. A locked or full one ends
    nothing: the results wait in memory, and are written if it recovers.

    Attributes
    ----------
    resumed : int
        How many results came from an earlier start.
    """

    def __init__(self, folder: str | os.PathLike | None, experiment: Experiment) -> None:
        self.path: Path | None = None
        self._database: sqlite3.Connection | None = None
        self._unwritten: list[tuple[str, str]] = []
        self.resumed, self._failed, self._is_started = 0, False, False
        self._was_replaced = False
        if folder is not None and experiment.is_built_in:
            sources = sorted(Path(neurosim.__file__).parent.rglob("*.py"))
            libraries = [version(name) for name in ("numba", "numpy", "scikit-learn", "scipy")]
            self.study = joblib.hash((experiment, libraries, [s.read_bytes() for s in sources]))
            self.path = Path(folder) / FILE_NAME

    def key(self, run: str) -> str:
        """Return the key under which a run of this study is kept."""
        return f"{self.study} {run}" if self.path else ""

    def read(self, key: str) -> Any:
        """Return a kept result, or None."""
        if self.path is None or not os.path.exists(self.path):
            return None
        for (text,) in self._execute(self.path, "SELECT result FROM runs WHERE key = ?", key) or ():
            with suppress(ValueError, TypeError):  # A damaged result is computed again.
                if isinstance(result := json.loads(text), dict):
                    self.resumed += 1
                    return result
        return None

    def write(self, key: str, result: Any, starts_file: bool) -> None:
        """Keep a result. It waits in memory until one comes for which the file is worth making."""
        self._is_started |= starts_file
        if self.path is not None:
            self._unwritten.append((key, json.dumps(result)))
            self._flush()

    def close(self) -> None:
        """Write what is still waiting, if that can be done, and let go of the file."""
        self._flush()
        self._disconnect()

    def _flush(self) -> None:
        while self.path and self._is_started and self._unwritten:
            row = self._unwritten[-1]
            if self._execute(self.path, "REPLACE INTO runs VALUES (?, ?)", *row) is None:
                return
            self._unwritten.pop()

    def _disconnect(self) -> None:
        if self._database is not None:
            self._database.close()
            self._database = None

    def _execute(self, path: Path, statement: str, *values: str) -> list[Any] | None:
        """Return the rows of a statement, or None if the file fails."""
        try:
            if self._database is None:
                path.parent.mkdir(parents=True, exist_ok=True)
                wait = 0 if self._failed else LOCK_SECONDS
                self._database = sqlite3.connect(path, timeout=wait, isolation_level=None)
                # This is safe against a kill, and does not wait for the disk after each run.
                self._database.execute("PRAGMA synchronous = OFF")
                self._database.execute("CREATE TABLE IF NOT EXISTS runs (key PRIMARY KEY, result)")
            return self._database.execute(statement, values).fetchall()
        except (sqlite3.Error, OSError, UnicodeError) as error:
            self._disconnect()
            if getattr(error, "sqlite_errorcode", None) in DAMAGED and not self._was_replaced:
                self._was_replaced = True  # It holds nothing that cannot be computed again.
                with suppress(OSError):
                    path.unlink()
                return self._execute(path, statement, *values)
            first, self._failed = not self._failed, True
            if first:
                warnings.warn(
                    f"the study cannot keep its runs in {path} ({error}). It goes on, but may not "
                    "resume if it is interrupted",
                    RuntimeWarning,
                    stacklevel=1,
                )
            return None
