"""The parts of which learners are made, and the notation for writing new ones."""

from neurosim.network import signals
from neurosim.network.association import AssociationUnits, plugboard
from neurosim.network.compiler import inlined
from neurosim.network.decisions import ThresholdLogic, WinnerTakeAll
from neurosim.network.ellipsoids.decision import TrendRules
from neurosim.network.ellipsoids.rule import GrowAndMerge
from neurosim.network.ellipsoids.units import EllipsoidUnits
from neurosim.network.inputs import ComplementCoding, InputUnits
from neurosim.network.membership import Centroid, ClusterUnits, FuzzyMembership
from neurosim.network.network import Network
from neurosim.network.parts import Additions, Constant, Learned, Level, Parts, Wire
from neurosim.network.resonance import OverlapUnits, Resonance, VigilantSearch
from neurosim.network.rules.attract_repel import AttractRepel
from neurosim.network.rules.delta import DeltaRule
from neurosim.network.rules.error_correction import ErrorCorrection
from neurosim.network.rules.reinforcement import Reinforcement
from neurosim.network.sigmoids import ActivationThreshold, SigmoidUnits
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
    "ActivationThreshold",
    "Additions",
    "AssociationUnits",
    "AttractRepel",
    "Centroid",
    "ClusterUnits",
    "ComplementCoding",
    "Constant",
    "DeltaRule",
    "DistanceUnits",
    "DotProductUnits",
    "EllipsoidUnits",
    "ErrorCorrection",
    "FuzzyMembership",
    "GrowAndMerge",
    "InputUnits",
    "Learned",
    "Level",
    "Network",
    "OverlapUnits",
    "Parts",
    "Reinforcement",
    "Resonance",
    "SigmoidUnits",
    "Signal",
    "Step",
    "ThresholdLogic",
    "TrendRules",
    "VigilantSearch",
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
    "plugboard",
    "root",
    "signals",
    "whole",
]
