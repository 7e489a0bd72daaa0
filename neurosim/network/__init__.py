"""The parts of which learners are made, and the notation for writing parts of your own.

A network is input units, one or more layers, decision logic and a learning rule. `Parts` holds
them, and a fitted model's ``network_`` is the `Network` that runs them. docs/own-learner.md shows
how to put a learner together.
"""

from neurosim.equations.equation import equation
from neurosim.equations.terms import (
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
from neurosim.jit.inlining import inlined
from neurosim.network import signals
from neurosim.network.network import Network
from neurosim.network.step import Step
from neurosim.parts.association import AssociationUnits, plugboard
from neurosim.parts.attract_repel import AttractRepel
from neurosim.parts.decisions import ThresholdLogic, WinnerTakeAll
from neurosim.parts.delta_rule import DeltaRule
from neurosim.parts.dense_layers import HiddenLayer, OutputLayer
from neurosim.parts.ellipsoids.ellipsoid_units import EllipsoidUnits
from neurosim.parts.ellipsoids.grow_and_merge import GrowAndMerge
from neurosim.parts.ellipsoids.trend_rules import TrendRules
from neurosim.parts.error_correction import ErrorCorrection
from neurosim.parts.fields import (
    Additions,
    Constant,
    Labels,
    Learned,
    Level,
    Observed,
    Scratch,
    State,
    Statistic,
    Total,
    Wire,
)
from neurosim.parts.inputs import ComplementCoding, InputUnits
from neurosim.parts.layers import Parts
from neurosim.parts.least_mean_squares import LeastMeanSquares, NoDecision
from neurosim.parts.losses import HingeLoss, LogLoss, RegressionLoss, SquaredLoss
from neurosim.parts.membership import Centroid, ClusterUnits, FuzzyMembership
from neurosim.parts.protocols import Decision, Hidden, Inputs, Layer, Rule, WeightStore
from neurosim.parts.reinforcement import Reinforcement
from neurosim.parts.resonance import OverlapUnits, Resonance, VigilantSearch
from neurosim.parts.sigmoids import ActivationThreshold, SigmoidUnits
from neurosim.parts.units import DistanceUnits, DotProductUnits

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
    "Decision",
    "DeltaRule",
    "DistanceUnits",
    "DotProductUnits",
    "EllipsoidUnits",
    "ErrorCorrection",
    "FuzzyMembership",
    "GrowAndMerge",
    "Hidden",
    "HiddenLayer",
    "HingeLoss",
    "InputUnits",
    "Inputs",
    "Labels",
    "Layer",
    "Learned",
    "LeastMeanSquares",
    "Level",
    "LogLoss",
    "Network",
    "NoDecision",
    "Observed",
    "OutputLayer",
    "OverlapUnits",
    "Parts",
    "RegressionLoss",
    "Reinforcement",
    "Resonance",
    "Rule",
    "Scratch",
    "SigmoidUnits",
    "Signal",
    "SquaredLoss",
    "State",
    "Statistic",
    "Step",
    "ThresholdLogic",
    "Total",
    "TrendRules",
    "VigilantSearch",
    "WeightStore",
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
