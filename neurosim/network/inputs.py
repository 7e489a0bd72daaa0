"""Input units: what the weighted units see of a sample, once it is scaled and cast."""

from typing import NamedTuple

import numpy as np

from neurosim.network.parts import Equations, Path


class InputUnits(NamedTuple):
    """One unit for each feature, which passes it on unchanged.

    Parameters
    ----------
    width : int
        The number of features.
    """

    width: int

    def present(self, path: Path, sample: np.ndarray) -> np.ndarray:
        """Return the sample."""
        return sample

    def equations(self) -> Equations:
        """List none."""
        return {}

    def __str__(self) -> str:
        return f"{self.width} input units"
