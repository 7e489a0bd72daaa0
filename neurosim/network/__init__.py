"""The parts of which learners are made, and the notation for writing new ones."""

from neurosim.network import signals
from neurosim.network.compiler import inlined
from neurosim.network.decisions import ThresholdLogic, WinnerTakeAll
from neurosim.network.inputs import InputUnits
from neurosim.network.network import Network
from neurosim.network.parts import Constant, Learned, Level, Parts, Wire
from neurosim.network.rules.attract_repel import AttractRepel
from neurosim.network.rules.error_correction import ErrorCorrection
from neurosim.network.step import Step
from neurosim.network.units import DistanceUnits, DotProductUnits
from neurosim.numerics.equation import equation
from neurosim.numerics.terms import SIGN, Signal, maximum, minimum

__all__ = [
    "SIGN",
    "AttractRepel",
    "Constant",
    "DistanceUnits",
    "DotProductUnits",
    "ErrorCorrection",
    "InputUnits",
    "Learned",
    "Level",
    "Network",
    "Parts",
    "Signal",
    "Step",
    "ThresholdLogic",
    "WinnerTakeAll",
    "Wire",
    "equation",
    "inlined",
    "maximum",
    "minimum",
    "signals",
]
