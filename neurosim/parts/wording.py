"""Wording that the parts share when they describe themselves."""


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as ``1 unit`` or ``3 units``."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
