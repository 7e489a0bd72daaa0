"""The parts of which learners are made, and the notation for writing new ones."""

from neurosim.network import signals
from neurosim.network.compiler import inlined
from neurosim.network.decisions import ThresholdLogic, WinnerTakeAll
from neurosim.network.inputs import InputUnits
from neurosim.network.network import Network
from neurosim.network.parts import Additions, Constant, Learned, Level, Parts, Wire
from neurosim.network.rules.attract_repel import AttractRepel
from neurosim.network.rules.error_correction import ErrorCorrection
from neurosim.network.step import Step
from neurosim.network.units import DistanceUnits, DotProductUnits
from neurosim.numerics.equation import equation
from neurosim.numerics.terms import (
    SIGN,
    Signal,
    choose,
    exp2,
    greatest,
    log2,
    maximum,
    minimum,
    root,
    whole,
)

__all__ = [
    "SIGN",
    "Additions",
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
    "choose",
    "equation",
    "exp2",
    "greatest",
    "inlined",
    "log2",
    "maximum",
    "minimum",
    "root",
    "signals",
    "whole",
]
