"""The names of signals in a network of several layers.

A signal of the last layer has a bare name, such as ``weight``. The same signal of a hidden layer is
``hidden1.weight``. What follows the dot is the signal's *role*.
"""

from typing import NamedTuple

LAST = "last"
"""In ``precision=``, ``last.weight`` means the weights of the last layer alone."""

_SHARED = "rate", "target"
_OF_THE_LAYER_BEFORE = {"input": "activation", "input_share": "share", "input_error": "error"}


class Scope(NamedTuple):
    """The names that the signals of one layer's equations have in the datapath.

    Attributes
    ----------
    layer : str
        Such as ``hidden1``; empty for the last layer.
    before : str
        The hidden layer that feeds this one; empty if the network's inputs do.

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
    """Return a signal's name without its layer."""
    return signal.rpartition(".")[2]


def layer_of(signal: str) -> str:
    """Return a signal's hidden layer, or for any other signal an empty name."""
    return signal.rpartition(".")[0]


def beside(signal: str, role: str) -> str:
    """Return the signal with another role in the same layer, such as the bias of some weights."""
    return in_layer(layer_of(signal), role)
