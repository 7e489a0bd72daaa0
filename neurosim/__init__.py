"""Classic neural learners as hardware would run them."""

from neurosim.errors import PrecisionWarning

__all__ = ["PrecisionWarning"]
