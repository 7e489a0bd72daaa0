"""A fixed-point model as C99 that predicts and goes on learning."""

import os
from pathlib import Path
from typing import Any

from neurosim.hardware import writing
from neurosim.hardware.c.saved_state import SavedState
from neurosim.hardware.c.source import Source
from neurosim.hardware.program.step import Program
from neurosim.hardware.self_test import Rows, simulate


def export_c(
    model: Any,
    folder: str | os.PathLike,
    *,
    name: str = "model",
    capacity: int | None = None,
    learn: bool = True,
    test: Rows | None = None,
    force: bool = False,
) -> list[Path]:
    """Write a fitted fixed-point model as C99, with a predict function and the learning step.

    Parameters
    ----------
    model : Learner
        Fitted, in fixed point. Fuzzy c-means only predicts, and TRACED is refused.
    folder : str or path-like
        Made if need be.
    name : str, default "model"
        The name of the files, and the prefix of everything that they declare.
    capacity : int, optional
        How many categories the memory of an ART model holds: by default its ``max_categories``,
        or else twice those that it has, and 16 at least.
    learn : bool, default True
        Whether to include the learning step.
    test : (X, y), optional
        Rows for ``NAME_test.c``, a ``main`` that encodes, predicts and learns each, checks every
        code, answer and the final state against the simulator's, and prints ``PASS`` or ``FAIL``.
        A model with a `Window` takes ``(readings, y)`` or ``(readings, y, groups)``, and the test
        pushes each row of readings. From a ``Cut``, it starts at the windows' codes.
    force : bool, default False
        Whether to replace files of these names that are not an earlier export.

    Returns
    -------
    list of Path
        The header, the source, and any self-test.
    """
    endings = {".h": "header.h.j2", ".c": "source.c.j2"}
    files = writing.planned(
        folder, name, endings | ({} if test is None else {"_test.c": "test.c.j2"}), force
    )
    program = Program(model, capacity, learn, encodes=True)
    source = Source(program, name)
    context = dict(c=source, saved=SavedState(source), name=name, NAME=name.upper())
    given = None if test is None else simulate(program, test, from_readings=True)
    return writing.write(files, program, force, test=given, **context)
