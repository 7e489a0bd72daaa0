"""Fewer random examples for the property tests in which each example compiles kernels."""

from hypothesis import settings


def share_of_examples(share):
    """Return a decorator that runs a share of the usual examples, which EXAMPLES sets."""
    return settings(max_examples=max(round(share * settings().max_examples), 1))
