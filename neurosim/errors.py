"""The warning and the errors that are particular to neurosim."""


class PrecisionWarning(UserWarning):
    """A datapath overflowed or crushed its inputs, or the network stopped learning."""


class PrecisionError(ValueError):
    """A ``precision=`` that the learner cannot run."""


class DivergenceError(ValueError):
    """Training ran away to weights far outside the data."""
