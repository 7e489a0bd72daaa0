"""The signals that learners share, for use in equations of your own."""

from neurosim.parts.delta_rule import delta, error, gain
from neurosim.parts.dense_layers import forward_weight, input_error, input_share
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
    "delta",
    "difference",
    "error",
    "forward_weight",
    "gain",
    "input_",
    "input_error",
    "input_share",
    "output",
    "product",
    "rate",
    "target",
    "update",
    "weight",
]
