"""The names of signals in a network of several layers.

A signal of the last layer has a bare name, such as ``weight``. The same signal of a hidden layer is
``hidden1.weight``. What follows the dot is the signal's *role*.
"""

from typing import NamedTuple

LAST = "last"
"""In ``precision=``, ``last.weight`` means the weights of the last layer alone."""

_SHARED = "rate", "target"  # All layers use the same signal.
# What a layer calls its input is the activation of the layer before it, and so on.
_OF_THE_LAYER_BEFORE = {"input": "activation", "input_share": "share", "input_error": "error"}


class Scope(NamedTuple):
    """A layer's place in a network, which gives the signals of its equations their full names.

    Attributes
    ----------
    layer : str
        The name of the layer, such as ``hidden1``. It is empty for the last layer.
    before : str
        The name of the hidden layer that feeds this layer. It is empty for the first layer.

    Examples
    --------
    >>> second = Scope("hidden2", before="hidden1")
    >>> [second.name_of(signal) for signal in ("input", "weight", "rate")]
    ['hidden1.activation', 'hidden2.weight', 'rate']
    """

    layer: str = ""
    before: str = ""

    def name_of(self, signal: str) -> str:
        """Return the datapath's name for a signal that an equation of this layer uses."""
        if signal in _OF_THE_LAYER_BEFORE:
            return in_layer(self.before, _OF_THE_LAYER_BEFORE[signal]) if self.before else signal
        return signal if signal in _SHARED or not signal else in_layer(self.layer, signal)


def in_layer(layer: str, role: str) -> str:
    """Return the name of the signal that has some role in a layer."""
    return f"{layer}.{role}" if layer else role


def role_of(signal: str) -> str:
    """Return a signal's name without its layer: ``weight`` for ``hidden1.weight``."""
    return signal.rpartition(".")[2]


def layer_of(signal: str) -> str:
    """Return the name of a signal's hidden layer, or an empty name if it is in none."""
    return signal.rpartition(".")[0]


def beside(signal: str, role: str) -> str:
    """Return the signal with another role in the same layer, such as the bias of some weights."""
    return in_layer(layer_of(signal), role)
