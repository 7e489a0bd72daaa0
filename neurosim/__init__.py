"""Classic neural learners as hardware would run them, in float or bit-true fixed point."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from neurosim import network, plot
    from neurosim.errors import DivergenceError, PrecisionError, PrecisionWarning
    from neurosim.io.c_export import export_c
    from neurosim.io.saving import load, save
    from neurosim.io.tables import read_table
    from neurosim.io.vectors import export_vectors
    from neurosim.io.verifying import verify
    from neurosim.learners.devices import Device, potentiometer
    from neurosim.learners.fuzzy_art import FuzzyART
    from neurosim.learners.fuzzy_artmap import FuzzyARTMAP
    from neurosim.learners.fuzzy_c_means import FuzzyCMeans
    from neurosim.learners.lvq import LVQ
    from neurosim.learners.mark_one import MarkI
    from neurosim.learners.online import OnlineLearner
    from neurosim.learners.perceptron import Perceptron
    from neurosim.learners.single_layer import SingleLayerNet
    from neurosim.learners.traced import TRACED
    from neurosim.numerics.fixed import Fixed
    from neurosim.numerics.floating import (
        Float,
        bfloat16,
        float8_e4m3fn,
        float8_e5m2,
        float16,
        float32,
        float64,
    )
    from neurosim.numerics.notation import parse_format
    from neurosim.study.comparing import compare
    from neurosim.study.cost import Cost
    from neurosim.study.drift import make_stream
    from neurosim.study.minimizing import minimize_bits
    from neurosim.study.streams import test_then_train
    from neurosim.study.sweeping import sweep

__version__ = "0.1.0"

__all__ = [
    "LEARNERS",
    "LVQ",
    "TRACED",
    "Cost",
    "Device",
    "DivergenceError",
    "Fixed",
    "Float",
    "FuzzyART",
    "FuzzyARTMAP",
    "FuzzyCMeans",
    "MarkI",
    "OnlineLearner",
    "Perceptron",
    "PrecisionError",
    "PrecisionWarning",
    "SingleLayerNet",
    "bfloat16",
    "compare",
    "export_c",
    "export_vectors",
    "float8_e4m3fn",
    "float8_e5m2",
    "float16",
    "float32",
    "float64",
    "load",
    "make_stream",
    "minimize_bits",
    "network",
    "parse_format",
    "plot",
    "potentiometer",
    "read_table",
    "save",
    "sweep",
    "test_then_train",
    "verify",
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
}
"""Each learner's name on the command line, and its class."""

# Names load on first use, so that the command line answers without Numba or scikit-learn.
_SUBMODULES = ("network", "plot")
_HOMES = {
    "errors": ("DivergenceError", "PrecisionError", "PrecisionWarning"),
    "io.c_export": ("export_c",),
    "io.saving": ("load", "save"),
    "io.tables": ("read_table",),
    "io.vectors": ("export_vectors",),
    "io.verifying": ("verify",),
    "learners.fuzzy_art": ("FuzzyART",),
    "learners.fuzzy_artmap": ("FuzzyARTMAP",),
    "learners.fuzzy_c_means": ("FuzzyCMeans",),
    "learners.lvq": ("LVQ",),
    "learners.mark_one": ("MarkI",),
    "learners.online": ("OnlineLearner",),
    "learners.perceptron": ("Perceptron",),
    "learners.single_layer": ("SingleLayerNet",),
    "learners.traced": ("TRACED",),
    "learners.devices": ("Device", "potentiometer"),
    "numerics.fixed": ("Fixed",),
    "numerics.floating": (
        *("Float", "float64", "float32", "float16", "bfloat16"),
        *("float8_e4m3fn", "float8_e5m2"),
    ),
    "numerics.notation": ("parse_format",),
    "study.comparing": ("compare",),
    "study.cost": ("Cost",),
    "study.drift": ("make_stream",),
    "study.minimizing": ("minimize_bits",),
    "study.streams": ("test_then_train",),
    "study.sweeping": ("sweep",),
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
