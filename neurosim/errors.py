"""The warning and the errors that are particular to neurosim."""


class PrecisionWarning(UserWarning):
    """Training finished, but something harmed it, most often a number format that is too narrow.

    For example, a signal overflowed, or the updates were rounded away so that learning stalled.
    The message names each signal at fault, and says what to change.
    """


class PrecisionError(ValueError):
    """The learner cannot run with the given ``precision=``.

    For example, it names an unknown signal, or the learning rate rounds to zero in its format.
    """


class DivergenceError(ValueError):
    """Training diverged: learned values grew far beyond the data, or stopped being finite.

    A lower learning rate usually cures it.
    """
