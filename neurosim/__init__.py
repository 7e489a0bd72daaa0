"""Classic neural learners as hardware would run them, in floating point or bit-true fixed point.

Each learner, such as `LVQ` or `MLP`, is a scikit-learn estimator whose ``precision=`` sets its
number formats. The studies `sweep`, `compare`, `minimize_bits` and `design` find out how many bits
a learner needs, and why fewer fail. `export_c` and `export_verilog` write a trained model as code
that goes on learning on a chip.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from neurosim import network, plot
    from neurosim.data.drifting_streams import make_stream
    from neurosim.data.tables import read_table
    from neurosim.errors import DivergenceError, PrecisionError, PrecisionWarning
    from neurosim.formats.fixed import Fixed
    from neurosim.formats.floating import (
        Float,
        bfloat16,
        float8_e4m3fn,
        float8_e5m2,
        float16,
        float32,
        float64,
    )
    from neurosim.formats.parse import parse_format
    from neurosim.hardware.c import export_c
    from neurosim.hardware.chips import estimate, measure
    from neurosim.hardware.chips.targets import FPGA, TARGETS, Microcontroller
    from neurosim.hardware.dumps import state_words, with_state
    from neurosim.hardware.vectors.golden import export_vectors
    from neurosim.hardware.vectors.verification import verify
    from neurosim.hardware.verilog import export_verilog
    from neurosim.learners.devices import Device, potentiometer
    from neurosim.learners.fuzzy_art import FuzzyART
    from neurosim.learners.fuzzy_artmap import FuzzyARTMAP
    from neurosim.learners.fuzzy_c_means import FuzzyCMeans
    from neurosim.learners.lms import LMS
    from neurosim.learners.lvq import LVQ
    from neurosim.learners.mark_one import MarkI
    from neurosim.learners.mlp import MLP, MLPRegressor
    from neurosim.learners.novelty import Novelty
    from neurosim.learners.online import OnlineLearner
    from neurosim.learners.perceptron import Perceptron
    from neurosim.learners.single_layer import SingleLayerNet
    from neurosim.learners.traced import TRACED
    from neurosim.saving import load, save
    from neurosim.stages.delay import DelayLine, delay_line
    from neurosim.stages.window import Window
    from neurosim.study.compare import compare
    from neurosim.study.cost import Cost
    from neurosim.study.design import design
    from neurosim.study.minimize import minimize_bits
    from neurosim.study.streams import test_then_train
    from neurosim.study.sweep import sweep

__version__ = "0.3.0"

__all__ = [
    "FPGA",
    "LEARNERS",
    "LMS",
    "LVQ",
    "MLP",
    "TARGETS",
    "TRACED",
    "Cost",
    "DelayLine",
    "Device",
    "DivergenceError",
    "Fixed",
    "Float",
    "FuzzyART",
    "FuzzyARTMAP",
    "FuzzyCMeans",
    "MLPRegressor",
    "MarkI",
    "Microcontroller",
    "Novelty",
    "OnlineLearner",
    "Perceptron",
    "PrecisionError",
    "PrecisionWarning",
    "SingleLayerNet",
    "Window",
    "bfloat16",
    "compare",
    "delay_line",
    "design",
    "estimate",
    "export_c",
    "export_vectors",
    "export_verilog",
    "float8_e4m3fn",
    "float8_e5m2",
    "float16",
    "float32",
    "float64",
    "load",
    "make_stream",
    "measure",
    "minimize_bits",
    "network",
    "parse_format",
    "plot",
    "potentiometer",
    "read_table",
    "save",
    "state_words",
    "sweep",
    "test_then_train",
    "verify",
    "with_state",
]

LEARNERS = {
    "perceptron": "Perceptron",
    "single-layer": "SingleLayerNet",
    "lvq": "LVQ",
    "fuzzy-art": "FuzzyART",
    "fuzzy-artmap": "FuzzyARTMAP",
    "fuzzy-c-means": "FuzzyCMeans",
    "traced": "TRACED",
    "mark1": "MarkI",
    "lms": "LMS",
    "mlp": "MLP",
    "mlp-regressor": "MLPRegressor",
    "novelty": "Novelty",
}
"""Each learner's name on the command line, and its class."""

# Names load on first use, so that the command line answers without Numba or scikit-learn.
_SUBMODULES = ("network", "plot")
_HOMES = {
    "errors": ("DivergenceError", "PrecisionError", "PrecisionWarning"),
    "hardware.dumps": ("state_words", "with_state"),
    "hardware.chips": ("estimate", "measure"),
    "hardware.chips.targets": ("TARGETS", "FPGA", "Microcontroller"),
    "learners.lms": ("LMS",),
    "stages.delay": ("DelayLine", "delay_line"),
    "stages.window": ("Window",),
    "study.design": ("design",),
    "hardware.c": ("export_c",),
    "hardware.verilog": ("export_verilog",),
    "saving": ("load", "save"),
    "data.tables": ("read_table",),
    "hardware.vectors.golden": ("export_vectors",),
    "hardware.vectors.verification": ("verify",),
    "learners.fuzzy_art": ("FuzzyART",),
    "learners.fuzzy_artmap": ("FuzzyARTMAP",),
    "learners.fuzzy_c_means": ("FuzzyCMeans",),
    "learners.lvq": ("LVQ",),
    "learners.mark_one": ("MarkI",),
    "learners.mlp": ("MLP", "MLPRegressor"),
    "learners.novelty": ("Novelty",),
    "learners.online": ("OnlineLearner",),
    "learners.perceptron": ("Perceptron",),
    "learners.single_layer": ("SingleLayerNet",),
    "learners.traced": ("TRACED",),
    "learners.devices": ("Device", "potentiometer"),
    "formats.fixed": ("Fixed",),
    "formats.floating": (
        *("Float", "float64", "float32", "float16", "bfloat16"),
        *("float8_e4m3fn", "float8_e5m2"),
    ),
    "formats.parse": ("parse_format",),
    "study.compare": ("compare",),
    "study.cost": ("Cost",),
    "data.drifting_streams": ("make_stream",),
    "study.minimize": ("minimize_bits",),
    "study.streams": ("test_then_train",),
    "study.sweep": ("sweep",),
}


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"neurosim.{name}")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"neurosim.{home}"), name)
    raise AttributeError(f"module 'neurosim' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
