"""Exporting a fixed-point model as a Verilog core that predicts and goes on learning.

The core is made from the same `Program` as the C export. It goes through these modules in turn:

1. `flattening` inlines all functions into one list of statements, and `fusion` reorders some of
   the statements to save cycles.
2. `machine` cuts the statements into `blocks` without branches, which are the states of a state
   machine. It turns a simple loop into one pipelined block.
3. `schedule` cuts each block's logic into stages of one clock cycle, and `timing` and `overlap`
   count the cycles of a whole step.
4. `netlist` and `nets` write the lines of Verilog, and `ports` connects the inputs to them.

`core` runs these steps, and the template ``core.v.j2`` adds the handshakes. `axi` and `axi_map`
describe the optional wrapper.
"""

import os
from pathlib import Path

from neurosim.hardware import writing
from neurosim.hardware.program.step import Program
from neurosim.hardware.self_test import SampleRows, simulate
from neurosim.hardware.verilog.axi import Wrapper
from neurosim.hardware.verilog.core import Core
from neurosim.hardware.verilog.nets import packed
from neurosim.learners.base import Learner
from neurosim.learners.fuzzy_c_means import FuzzyCMeans
from neurosim.training import parameters

MOST_LANES = 256
BUSES = ("axi",)


def export_verilog(
    model: Learner,
    folder: str | os.PathLike,
    name: str = "model",
    lanes: int = 1,
    learn: bool = True,
    test: SampleRows | None = None,
    *,
    bus: str | None = None,
    capacity: int | None = None,
    force: bool = False,
) -> list[Path]:
    """Write a fitted fixed-point model as a Verilog-2005 module that predicts and learns.

    The module, called the core, takes samples and gives answers on AXI-Stream. It computes exactly
    the codes that the simulator does. The comment at the top of the file explains its ports.

    Parameters
    ----------
    model : Learner
        A fitted model with a fixed-point precision, which learns sample by sample. If the model
        has a `Window`, the core does not compute it, and takes the codes of its features.
    folder : str or path-like
        The folder to write into. It is created if it does not exist.
    name : str, default "model"
        The name of the module, and of its file ``NAME.v``.
    lanes : int, default 1
        How many inputs the core takes in each clock cycle, up to 256. More lanes make the core
        faster and larger.
    learn : bool, default True
        Whether the core goes on learning. With False, it has no learning logic and only predicts.
    test : (X, y), optional
        Rows from which to write the test bench ``NAME_tb.v``. The bench predicts and learns each
        row with random stalls, compares every answer and the final state with the simulator's, and
        prints ``PASS`` or ``FAIL``. For a model with a window, give raw readings, as in `export_c`.
    bus : {"axi"}, optional
        With "axi", also write ``NAME_axi.v`` and its register map ``NAME_map.json``. That module
        wraps the core for a vendor's block design, with frames on AXI-Stream and registers on
        AXI4-Lite. The core then has some further outputs, which the wrapper reads.
    capacity : int, optional
        For an ART model, how many categories the core has room for, as in `export_c`.
    force : bool, default False
        Whether to replace files that an earlier export did not write.

    Returns
    -------
    list of Path
        The files that were written: the core, then any bench, then any wrapper and its map.
    """
    templates = {".v": "core.v.j2"}
    if test is not None:
        templates["_tb.v"] = "bench.v.j2"
    if bus is not None:
        parameters.choice("bus", bus, BUSES)
        templates |= {"_axi.v": "axi.v.j2", "_map.json": "axi_map.json.j2"}
    files = writing.planned(folder, name, templates, force)
    core = build_core(model, name, lanes, learn, capacity, reports=bus is not None)
    return writing.write(
        files,
        core.program,
        force,
        core=core,
        wrapper=None if bus is None else Wrapper(core, name),
        name=name,
        test=None if test is None else simulate(core.program, test),
        packed=packed,
    )


def build_core(
    model: Learner, name: str, lanes: int, learn: bool, capacity: int | None, reports: bool = False
) -> Core:
    """Check the options of `export_verilog`, and return the model's core without writing it."""
    if isinstance(model, FuzzyCMeans):
        raise ValueError(
            "FuzzyCMeans learns in passes over all rows, so it exports only as C: "
            "use export_c, or --to c"
        )
    if parameters.count("lanes", lanes) > MOST_LANES:
        raise ValueError(f"lanes must be at most {MOST_LANES}, not {lanes}")
    program = Program(model, capacity, learn, one_entry=True, reports=reports)
    return Core(program, name, int(lanes), reports)
