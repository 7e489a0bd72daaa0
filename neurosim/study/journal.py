"""A file of a study's finished runs, from which the study resumes after Ctrl-C or a kill."""

import json
import os
import sqlite3
import warnings
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import joblib

import neurosim
from neurosim.study.experiment import Experiment
from neurosim.study.runs import Run

FILE_NAME = ".runs.sqlite"
DAMAGED = sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT
LOCK_SECONDS = 0.5
"""How long to wait for another study's write. After one failure, the journal waits no more."""


class Journal:
    """Keeps finished runs in an SQLite file, under a digest of the data, parameters and code.

    Nothing is kept without a `folder`. Nor is anything kept for a learner or a scorer from outside
    this package, whose code could change unnoticed. A damaged file is replaced. If the file is
    locked or the disk is full, the study goes on: its runs wait in memory, and are written if the
    file recovers.

    Attributes
    ----------
    resumed : int
        How many runs were read from the file instead of being made.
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

    def read(self, name: str) -> Run | None:
        """Return the run that is kept under a name, or None if there is none."""
        if self.path is None or not os.path.exists(self.path):
            return None
        query = "SELECT result FROM runs WHERE key = ?"
        for (text,) in self._execute(self.path, query, f"{self.study} {name}") or ():
            with suppress(ValueError, TypeError):  # A damaged run is made again.
                run = Run(**json.loads(text))
                self.resumed += 1
                return run
        return None

    def write(self, name: str, run: Run) -> None:
        """Keep a run under a name."""
        if self.path is None:
            return
        # Runs in float64 wait in memory, so a study whose other runs all fail leaves no folder.
        self._is_started |= set(run.formats.values()) != {"float64"}
        self._unwritten.append((f"{self.study} {name}", json.dumps(vars(run))))
        self._flush()

    def close(self) -> None:
        """Write the runs that are still waiting, if that can be done, and close the file."""
        self._flush()
        self._disconnect()

    def _flush(self) -> None:
        """Write the waiting runs, until none is left or the file fails."""
        while self.path and self._is_started and self._unwritten:
            row = self._unwritten[-1]
            if self._execute(self.path, "REPLACE INTO runs VALUES (?, ?)", *row) is None:
                return
            self._unwritten.pop()

    def _disconnect(self) -> None:
        """Close the file, if it is open. The next statement opens it again."""
        if self._database is not None:
            self._database.close()
            self._database = None

    def _execute(self, path: Path, statement: str, *values: str) -> list[tuple[str]] | None:
        """Return the rows of an SQL statement. If the file fails, warn once and return None."""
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
