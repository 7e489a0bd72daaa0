"""A fixed-point model as a Verilog core that predicts and goes on learning."""

import os
from pathlib import Path
from typing import Any

from neurosim.hardware import writing
from neurosim.hardware.program.step import Program
from neurosim.hardware.self_test import Rows, simulate
from neurosim.hardware.verilog.axi import Wrapper
from neurosim.hardware.verilog.core import Core
from neurosim.hardware.verilog.netlist import packed
from neurosim.learners.fuzzy_c_means import FuzzyCMeans
from neurosim.training import parameters

MOST_LANES = 256
BUSES = ("axi",)


def export_verilog(
    model: Any,
    folder: str | os.PathLike,
    name: str = "model",
    lanes: int = 1,
    learn: bool = True,
    test: Rows | None = None,
    *,
    bus: str | None = None,
    capacity: int | None = None,
    force: bool = False,
) -> list[Path]:
    """Write a fitted fixed-point model as a Verilog-2005 core, with AXI-Stream in and out.

    Parameters
    ----------
    model : Learner
        Fitted, in fixed point. It must learn sample by sample. A core holds no `Window`, and takes
        the codes of its features.
    folder : str or path-like
        Made if need be.
    name : str, default "model"
        The name of the file and of its module.
    lanes : int, default 1
        How many elements of a row are taken in a cycle. More take more area, and less time.
    learn : bool, default True
        Whether to include the learning logic.
    test : (X, y), optional
        Rows for ``NAME_tb.v``, a bench that predicts and learns each with random stalls, checks
        every answer and the final state against the simulator's, and prints ``PASS`` or ``FAIL``.
        With a window they are as for `export_c`.
    bus : {"axi"}, optional
        Also write ``NAME_axi.v``, a wrapper for a block design with AXI-Stream frames and AXI4-Lite
        registers, and its register map ``NAME_map.json``. The core then has the further outputs
        that the wrapper needs.
    capacity, force
        As for `export_c`.

    Returns
    -------
    list of Path
        The core, any bench, and any wrapper with its map.
    """
    endings = {".v": "core.v.j2"} | ({} if test is None else {"_tb.v": "bench.v.j2"})
    if bus is not None:
        parameters.choice("bus", bus, BUSES)
        endings |= {"_axi.v": "axi.v.j2", "_map.json": "axi_map.json.j2"}
    files = writing.planned(folder, name, endings, force)
    core = build_core(model, name, lanes, learn, capacity, reports=bus is not None)
    wrapper = None if bus is None else Wrapper(core, name)
    given = None if test is None else simulate(core.program, test)
    return writing.write(
        files, core.program, force, core=core, wrapper=wrapper, name=name, test=given, packed=packed
    )


def build_core(
    model: Any, name: str, lanes: int, learn: bool, capacity: int | None, reports: bool = False
) -> Core:
    """Check the options, and return the core of a model."""
    if isinstance(model, FuzzyCMeans):
        raise ValueError("FuzzyCMeans learns in passes over all rows, so it exports only as C")
    if parameters.count("lanes", lanes) > MOST_LANES:
        raise ValueError(f"lanes must be at most {MOST_LANES}, not {lanes}")
    program = Program(model, capacity, learn, one_entry=True, reports=reports)
    return Core(program, name, int(lanes), reports)
