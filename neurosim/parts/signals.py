"""The signals that several learners share. Each has the same meaning in all of them."""

from neurosim.equations.terms import Signal, Term, maximum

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
total = Signal("total")
reciprocal = Signal("reciprocal")


def reciprocal_of_total(row: Term) -> Term:
    """Return the factor that makes a row sum to one, for a row whose greatest value is one."""
    return reciprocal(1 / maximum(total.sum(row), 1))
