"""The signals that learners share: the same name always stands for the same role."""

from neurosim.equations.terms import Signal

input_ = Signal("input")
weight = Signal("weight")
bias = Signal("bias")
difference = Signal("difference")
product = Signal("product")
accumulator = Signal("accumulator")
output = Signal("output")
activation = Signal("activation")
rate = Signal("rate")
update = Signal("update")
target = Signal("target")
