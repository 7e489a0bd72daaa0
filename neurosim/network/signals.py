"""The signals that learners share, for use in equations of your own."""

from neurosim.parts.signals import (
    accumulator,
    activation,
    bias,
    difference,
    input_,
    output,
    product,
    rate,
    target,
    update,
    weight,
)

__all__ = [
    "accumulator",
    "activation",
    "bias",
    "difference",
    "input_",
    "output",
    "product",
    "rate",
    "target",
    "update",
    "weight",
]
