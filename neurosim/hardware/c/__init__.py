"""A fixed-point model as C99 that predicts and goes on learning.

`layout` arranges the state's structure, `source` and `expressions` write the functions, and
`saved_state` arranges the bytes that firmware saves. The templates put these pieces into files.
"""

import os
from pathlib import Path

from neurosim.hardware import writing
from neurosim.hardware.c.saved_state import SavedState
from neurosim.hardware.c.source import CSource
from neurosim.hardware.program.step import Program
from neurosim.hardware.self_test import SampleRows, simulate
from neurosim.learners.base import Learner


def export_c(
    model: Learner,
    folder: str | os.PathLike,
    *,
    name: str = "model",
    capacity: int | None = None,
    learn: bool = True,
    test: SampleRows | None = None,
    force: bool = False,
) -> list[Path]:
    """Write a fitted fixed-point model as C99 that predicts and goes on learning.

    Parameters
    ----------
    model : Learner
        A fitted model in fixed point. Fuzzy c-means only predicts, and TRACED cannot be exported.
    folder : str or path-like
        The folder for the files. It is created if it does not exist.
    name : str, default "model"
        The name of the files, and the prefix of everything that they declare.
    capacity : int, optional
        For an ART model, how many categories the C has room for. The default is the model's
        ``max_categories``, or else twice the categories that it has, and at least 16.
    learn : bool, default True
        Whether to include the learning step.
    test : (X, y), optional
        Rows for a self-test, ``NAME_test.c``. That program encodes, predicts and learns each row,
        compares every result with the simulator's, and prints ``PASS`` or ``FAIL``. For a model
        with a `Window`, give raw ``(readings, y)`` or ``(readings, y, groups)``. The result of the
        window's ``cut`` also serves, but the test then leaves the window out.
    force : bool, default False
        Whether to replace files of the same names that are not from an earlier export.

    Returns
    -------
    list of Path
        The paths of the header, of the source file, and of the self-test if there is one.
    """
    endings = {".h": "header.h.j2", ".c": "source.c.j2"}
    if test is not None:
        endings["_test.c"] = "test.c.j2"
    files = writing.planned(folder, name, endings, force)
    program = Program(model, capacity, learn, encodes=True)
    source = CSource(program, name)
    context = dict(c=source, saved=SavedState(source), name=name, NAME=name.upper())
    expected = None if test is None else simulate(program, test, from_readings=True)
    return writing.write(files, program, force, test=expected, **context)
