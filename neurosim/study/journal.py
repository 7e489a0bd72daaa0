"""The finished runs of a study, kept so that it resumes after Ctrl-C or a kill."""

import json
import os
import sqlite3
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib

import neurosim
from neurosim.study.experiment import Experiment

FILE_NAME = ".runs.sqlite"


class Journal:
    """Results by a digest of the data, the parameters and the code that gave them.

    Nothing is kept without a `folder`, nor for a learner or scorer from outside this package,
    whose code could change unnoticed.
    """

    def __init__(self, folder: str | os.PathLike | None, experiment: Experiment) -> None:
        self.path: Path | None = None
        self._database: sqlite3.Connection | None = None
        if folder is not None and experiment.is_built_in:
            sources = sorted(Path(neurosim.__file__).parent.rglob("*.py"))
            libraries = [version(name) for name in ("numba", "numpy", "scikit-learn", "scipy")]
            self.study = joblib.hash((experiment, libraries, [s.read_bytes() for s in sources]))
            self.path = Path(folder) / FILE_NAME

    def key(self, job: Callable[..., Any], task: tuple[Any, ...]) -> str:
        """Return the name under which a job's result is kept."""
        return joblib.hash((self.study, job.__module__, job.__name__, task)) if self.path else ""

    def read(self, key: str) -> Any:
        """Return a kept result, or None."""
        if self.path is None or not self.path.exists():
            return None
        rows = self._execute("SELECT result FROM runs WHERE key = ?", key)
        return json.loads(rows[0][0]) if rows else None

    def write(self, key: str, result: Any) -> None:
        """Keep a result."""
        if self.path is not None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._execute("REPLACE INTO runs VALUES (?, ?)", key, json.dumps(result))

    def close(self) -> None:
        """Let go of the file."""
        if self._database is not None:
            self._database.close()

    def _execute(self, statement: str, *values: str) -> list[Any]:
        try:
            if self._database is None:
                self._database = sqlite3.connect(str(self.path), isolation_level=None)
                # This is safe against a kill, and does not wait for the disk after each run.
                self._database.execute("PRAGMA synchronous = OFF")
                self._database.execute("CREATE TABLE IF NOT EXISTS runs (key PRIMARY KEY, result)")
            return self._database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise ValueError(f"{self.path} cannot keep the runs ({error}): delete it") from None
