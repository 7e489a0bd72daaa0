"""The stage that the options of a study or a command ask for."""

from neurosim.stages.delay import DelayLine
from neurosim.stages.window import Window

Stage = Window | DelayLine


def stage_of(window: int | None, hop: int | None, taps: int | None, flag: str = "") -> Stage | None:
    """Return the unfitted window or delay line that the options ask for, or None.

    Error messages put `flag`, such as ``--``, before the name of each option.
    """
    if window is None and hop is not None:
        needed = f"{flag}window" if flag else "a window"
        raise ValueError(f"{flag}hop is the step from one window to the next, so it needs {needed}")
    if window is not None and taps is not None:
        raise ValueError(f"give {flag}window or {flag}taps, not both")
    if window is not None:
        return Window(window, hop)
    return None if taps is None else DelayLine(taps)
